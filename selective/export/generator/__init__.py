"""A transformers model that generates tokens, as one model with its cache inside."""

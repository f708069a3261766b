"""From exported programs to a module whose methods check their inputs."""

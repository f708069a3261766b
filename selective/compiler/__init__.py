"""The model compiler: read or lift, then passes, then bytecode. It never imports torch."""

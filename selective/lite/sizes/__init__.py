"""What a library's bytes are for: as a build recorded them, or estimated before one."""

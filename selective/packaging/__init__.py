"""Packages that apps link: CMake and pkg-config, and the Android AAR."""

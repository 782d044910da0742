"""Defines the keys that an `expect` may hold. `Expect` lists them."""

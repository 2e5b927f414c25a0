"""The language server: a front on `lint.check` for text that is not saved yet."""

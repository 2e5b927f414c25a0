-- For init.lua, in Neovim 0.11 or later.
vim.lsp.config("harnessdoc", {
  cmd = { "harnessdoc", "lsp" },
  -- List the types of your prompt files too, so that their unsaved text counts.
  filetypes = { "python", "markdown", "text", "jinja" },
  root_markers = { "harnessdoc-baseline.json", ".git", "pyproject.toml" },
})
vim.lsp.enable("harnessdoc")

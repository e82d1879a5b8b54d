"""One module a command. Heavy libraries load only when it runs: through `bw.`, or an import inside it."""

"""Which toolchain and packages a commit needs, as of which day: one module an ecosystem."""

"""The programs that run inside a sandbox.

They use only the standard library and keep to the syntax of CPython 3.8, because `--python` may name an old one.
Their source is sent over the sandbox's standard input, so nothing of ours needs to be installed there.

    host --frames--> supervisor --one byte--> zygote --fork--> run

The supervisor enforces limits and cleans up. The zygote never sees a job, so every run starts from the same
memory and can learn nothing of the runs before it.
"""

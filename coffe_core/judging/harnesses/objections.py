"""Asks a contract about inputs. Its source runs in this module, so ours is one function with an unlikely name."""

from __future__ import annotations


def coffe_toolkit_objections(calls: list[list[object]]) -> list[str | None]:
    """For each list of arguments, the contract's complaint, or None."""
    contract = eval("contract", globals())
    verdicts: list[str | None] = []
    for arguments in calls:
        try:
            verdicts.append("the contract returned False" if contract(*arguments) is False else None)
        except Exception as error:
            frame = error.__traceback__
            while frame and frame.tb_next:
                frame = frame.tb_next
            cause = str(error) or f"line {frame.tb_lineno if frame else 0} of the contract"
            verdicts.append(f"{type(error).__name__}: {cause}"[:300])
    return verdicts

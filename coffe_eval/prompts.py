"""How each benchmark usually asks a chat model. Scores compare only when the wording does, so it is theirs."""

from coffe_core.model.info import DatasetInfo
from coffe_core.model.languages import Language
from coffe_core.model.tasks import Kind, Task

# evalscope's zero-shot prompt for LiveCodeBench.
_CONTEST = "### Question:\n{question}\n\n### Format: {format} ### Answer: (use the provided format with backticks)\n\n"
_WITH_STARTER = (
    "You will use the following starter code to write the solution to the problem and enclose your code within "
    "delimiters.\n```python\n{starter}\n```\n\n"
)
_WITH_STDIN = (
    "Read the inputs from stdin solve the problem and write the answer to stdout (do not directly test on the sample "
    "inputs). Enclose your code within delimiters as follows.\n```python\n# YOUR CODE HERE\n```\n\n"
)
_EVALPLUS = (
    "Please provide a self-contained Python script that solves the following problem in a markdown code block:\n"
    "```python\n{prompt}\n```"
)
_CLASSEVAL = "Please complete the class {name} in the following code.\n{skeleton}"


def usual_prompt(info: DatasetInfo, task: Task, language: Language | None = None) -> str:
    if language and language.row.is_compiled:
        # The same request, with the fence and the comment of that language.
        form = _WITH_STDIN.replace("```python\n#", f"```{language}\n{language.row.comment}")
        return _CONTEST.format(question=task.prompt, format=f"Write the program in {language.row.title}. {form}")
    formats = {source.format for source in info.sources}
    if "coffe" in formats:
        return task.prompt  # COFFE's prompts hold their instructions already.
    if task.kind is Kind.CLASS:
        return _CLASSEVAL.format(name=task.entry_point, skeleton=task.prompt)
    if task.kind is Kind.STDIN:
        return _CONTEST.format(question=task.prompt, format=_WITH_STDIN)
    if starter := str(task.metadata.get("starter_code") or ""):
        question = task.prompt.removesuffix(starter).rstrip("\n") if task.prompt.endswith(starter) else task.prompt
        return _CONTEST.format(question=question, format=_WITH_STARTER.format(starter=starter))
    if "evalplus" in formats:
        return _EVALPLUS.format(prompt=task.prompt.strip())
    return f"{task.prompt.strip()}\n\nWrite it in Python, in one code block. The tests call `{task.entry_point}`."

"""Asking a model at any OpenAI-compatible endpoint."""

from coffe_core.llm.client import BudgetSpent, Client, NoAnswer, RequestFailed, RequestRefused
from coffe_core.llm.endpoint import Endpoint
from coffe_core.llm.questions import Message, Question, Usage
from coffe_core.model.completions import Reply

__all__ = [
    "BudgetSpent",
    "Client",
    "Endpoint",
    "Message",
    "NoAnswer",
    "Question",
    "Reply",
    "RequestFailed",
    "RequestRefused",
    "Usage",
]

"""Put a message of the API into the screen's words, and find the fields that it is about.

The API names a field as `name=value`, as a bare name with an underscore, or in quotes. Users' own names are
quoted too, so a quoted word is a field only at a sentence's start, or after a word such as "set".
"""

import json
import re
from dataclasses import dataclass, field

from app.console.fields import CHOICES, LABELS

_FOR_PROGRAMS = re.compile(
    r'(?:(?<=\. )|(?<=\? ))(?:[^".]*\b(?:GET|POST|PUT|DELETE) /|Send Authorization|In JSON|With curl)'
    r'[^"]*?(?:\.(?: |$)|$)'
    r"|,? (?:or|with) null(?: for [a-z ]+)?(?=\.)|, and send it as Authorization[^.]*"
)
_ROW = re.compile(
    r"\bRow (?P<row>\d+)(?P<between>.*?) \(line (?P<line>\d+) of the file\)"
    r"|^(?P<noun>Row|Label) (?P<unlined>\d+)"
)
_PHRASES = {
    r"\bInput should\b": "It should",
    r", unable to parse string as an? \w+": "",
    r", exclude it\.": ", untick it in the dataset's “Columns”.",
    r"in params or outside it": "in “Parameters” or in “Aim for”",
    r'"test" dataset': '"test"',
    r'of the scope "(\w+)", and this one has "(\w+)"': r"for “\1”, and yours is for “\2”",
    r"^Not Found$": "There is nothing at this address.",
}
_MENTION = re.compile(
    r"""
      \btypes=\{"(?P<typed>.*?)":\ "(?P<type>\w+)"\}
    | \b(?P<assigned>[a-z_]+)=(?P<value>"[^"]*"|\w+)
    | (?:^|(?<=\.\ )|(?P<lead>\b(?:[Ss]et|[Gg]ive|with|in|an?|needs)\ ))"(?P<quoted>[a-z_]+(?:\.[^"]+)?)"
      (?:\ to\ (?P<values>"[^"]*"(?:\ or\ "[^"]*")*))?
    | \b[Cc]olumn\ "(?P<column>[^"]*)"
    | "[^"]*"
    | \b(?P<bare>[a-z]+_[a-z_]+)\b
    """,
    re.VERBOSE,
)


@dataclass
class Message:
    text: str
    fields: list[tuple[str, str | None]] = field(default_factory=list)
    """Each as its name and, for a field that every column has, the column. A cell's name is "rows"."""


def reworded(text: str) -> Message:
    for phrase, plain in _PHRASES.items():
        text = re.sub(phrase, plain, text)
    message = Message(_ROW.sub(_as_line, _FOR_PROGRAMS.sub("", text)).strip())
    message.text = _MENTION.sub(lambda found: _on_screen(found, message) or found[0], message.text)
    return message


def _as_line(found: re.Match[str]) -> str:
    """The API counts rows from 0. People look for a line, or count from 1."""
    if found["unlined"]:
        return f"{found['noun']} {int(found['unlined']) + 1}"
    return f"Line {found['line']}{found['between']}"


def _on_screen(found: re.Match[str], message: Message) -> str | None:
    if found["column"] is not None:
        message.fields.append(("rows", found["column"]))
    if found["typed"] is not None:
        message.fields.append(("types", found["typed"]))
        return f'“{LABELS["types"]} of {found["typed"]}” as "{found["type"]}"'
    path = (found["assigned"] or found["quoted"] or found["bare"] or "").split(".")
    if not (name := next((each for each in reversed(path) if each in LABELS), None)):
        return None
    message.fields.append((name, None))
    label = f"{found['lead'] or ''}“{LABELS[name]}”"
    if values := found["value"] or found["values"]:
        texts = {json.dumps(value): text for value, text in CHOICES.get(name, {}).items()}
        is_setting = re.search(r"\b[Ss]et\b[^.]*$", found.string[: found.start()] + (found["lead"] or ""))
        return f"{label} {'to' if is_setting else 'as'} " + " or ".join(
            texts.get(each, each) for each in values.split(" or ")
        )
    return label

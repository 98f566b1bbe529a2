"""Writes docs/api.md from the docstrings of the public names: ``python docs/build_api.py``."""

import dataclasses
import inspect
import re
import textwrap
import typing
from importlib import import_module
from pathlib import Path

import fastcal

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Built from the docstrings by `python docs/build_api.py`. [Inputs](inputs.md) has the rules that all
functions share. An example uses its own module's names without a prefix."""


def exports(module):
    """What a module and its exported modules export, by dotted name."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from exports(value)
        else:
            yield f"{module.__name__}.{name}", value


def sections():
    """Each section's title, its introduction, and its objects by their dotted names."""
    topics = {}
    for name, home in fastcal._HOMES.items():
        topics.setdefault(home.split(".")[0], {})[f"fastcal.{name}"] = getattr(fastcal, name)
    for topic, members in topics.items():
        yield topic.capitalize(), "", members
    for topic in fastcal._MODULES:
        module = import_module(f"fastcal.{topic}")
        members = {} if topic == "reference" else dict(exports(module))  # twins repeat the above
        yield f"The {topic} module", prose(module), members


def signature(name, function):
    """The call with its defaults and without annotations, wrapped to the page."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(
            getattr(function, "py_func", function)
        ).parameters.values()
        if parameter.name != "self"
    ]
    call = re.sub(r"<function (\w+) at \w+>", r"\1", f"{name}{inspect.Signature(parameters)}")
    return (
        f"```text\n{textwrap.fill(call, 96, subsequent_indent='    ', break_long_words=False)}\n```"
    )


def paragraph(text):
    if text.startswith(">>>"):
        return f"```pycon\n{text}\n```"
    if text.startswith(" "):
        return f"```text\n{textwrap.dedent(text)}\n```"
    text = text.replace("``", "`").removesuffix("::")
    return re.sub(  # a name with its description indented below it
        r"^(\S.*)((?:\n {4}.*)+)",
        lambda entry: f"- `{entry[1]}`: {' '.join(entry[2].split())}",
        text,
        flags=re.MULTILINE,
    )


def prose(value):
    """A numpydoc docstring as Markdown."""
    text = re.sub(r"^(\w[\w ]*)\n-{3,}\n", r"**\1**\n\n", inspect.getdoc(value) or "", flags=re.M)
    return "\n\n".join(map(paragraph, text.split("\n\n")))


def is_ours(value):
    return getattr(value, "__module__", "").startswith("fastcal.")


def members_of(cls):
    """A class's fields, properties and methods, without those that another library gave it."""
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    if names := [f"`{field.name}`" for field in fields if field.name[0] != "_"]:
        yield f"Fields: {', '.join(names)}."
    for name, member in inspect.getmembers(cls):
        function = getattr(member, "fget", getattr(member, "func", member))
        generated = name.startswith("set_") and name.endswith("_request")  # by scikit-learn
        if name[0] != "_" and inspect.isroutine(function) and is_ours(function) and not generated:
            yield f"#### {cls.__name__}.{name}"
            if callable(member):
                yield signature(f".{name}", member)
            yield prose(member)


def result_type(function):
    """The class of fastcal's that a function is annotated to return, if any."""
    result = getattr(function, "__annotations__", {}).get("return")
    if isinstance(result, str):
        result = function.__globals__.get(result)
    return result if dataclasses.is_dataclass(result) else None


def result_types(classes):
    """The classes, and the records that their fields hold or their methods return."""
    found = list(classes)
    for cls in found:
        held = (
            [field.type for field in dataclasses.fields(cls)]
            if dataclasses.is_dataclass(cls)
            else []
        )
        held += [argument for kind in held for argument in typing.get_args(kind)]
        held += map(result_type, vars(cls).values())
        found += [
            kind
            for kind in dict.fromkeys(held)
            if dataclasses.is_dataclass(kind) and kind not in found
        ]
    return found


def blocks():
    yield INTRODUCTION
    everything, classes = list(sections()), {}
    for title, _, members in everything:
        links = [
            f"[`{name.split('.')[-1]}`](#{name.replace('.', '').lower()})"
            for name, value in members.items()
            if callable(value) and not dataclasses.is_dataclass(value)
        ]
        if links:
            yield f"{title}: {', '.join(links)}"
    described = []
    for title, introduction, members in everything:
        yield from (f"## {title}", introduction)
        for name, value in members.items():
            if dataclasses.is_dataclass(value):
                classes[value] = None
            elif callable(value):
                yield from (f"### {name}", signature(name, value), prose(value))
                if inspect.isclass(value):
                    described.append(value)
                    yield from members_of(value)
                elif result := result_type(value):
                    classes[result] = None
                    yield f"Returns [`{result.__name__}`](#{result.__name__.lower()})."
    yield "## Results and fitted objects"
    for cls in result_types([*classes, *described]):
        if cls not in described:
            yield from (f"### {cls.__name__}", prose(cls), *members_of(cls))


def build():
    """The text of the page."""
    return "\n\n".join(filter(None, blocks())) + "\n"


if __name__ == "__main__":
    PAGE.write_text(build(), encoding="utf-8")

"""Runs a template, and turns whatever goes wrong in it into a located diagnostic."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from itertools import chain
from typing import Any

import jinja2
from jinja2 import BaseLoader, Environment, Template, nodes, pass_context
from jinja2.runtime import Context

from diaggen.errors import DiaggenError
from diaggen.front import Draft
from diaggen.front.jinja.includes import Includes
from diaggen.front.jinja.macros import request_of
from diaggen.front.jinja.markers import MARKER
from diaggen.front.jinja.requests import Requests
from diaggen.front.jinja.sandbox import Refusal, Sandbox
from diaggen.front.jinja.skeleton import LiteralCall, Skeleton
from diaggen.front.jinja.tags import KEEP_AS_C, Scanner
from diaggen.options import Options
from diaggen.probes import MACRO_NAMES, Call
from diaggen.source.diagnostics import Code, Diagnostic, SourceError, nearest
from diaggen.source.text import Position
from diaggen.source.traced import Traced

_STRAY_SURROGATE = re.compile(r"[\ud800-\udc7f\udd00-\udfff]")


class _File:
    """One template, as reached through one chain of includes."""

    def __init__(self, paths: tuple[str, ...], text: Traced, known: Iterable[str]) -> None:
        self.chain = paths
        self.text = text
        self.known = set(known)
        self.passed_on: set[str] = set()
        self.skeleton: Skeleton | None = None


class _Environment(Sandbox):
    resolve: Callable[[str, str], str]

    def join_path(self, template: str, parent: str) -> str:
        return self.resolve(template, parent)


class Renderer(BaseLoader):
    """Jinja knows each file as `<template N>`, where N is its index in `_files`."""

    def __init__(self, path: str, options: Options) -> None:
        self._path = path
        self._defines = options.defines
        self._includes = Includes(path, options.include_dirs)
        self._requests = Requests()
        self._files: list[_File] = []
        self._resolved: dict[tuple[str, str], str] = {}
        self._diagnostics: list[Diagnostic] = []
        self._names_read: set[str] = set()
        self._has_tags = False
        self._jinja = _Environment(loader=self, cache_size=-1, auto_reload=False)
        self._jinja.resolve = self._resolve
        self._jinja.filters.update(_run=self._output_run, _value=self._output_value)

    def render(self, text: Traced) -> Draft:
        main = self._register(_File((self._path,), text, self._defines))
        try:
            scanner = self._scan(main)
            if self._has_tags:
                self._jinja.globals.update({**self._requests.macros, **self._defines})
                output = self._compile(main, scanner).generate()
                text = self._jinja.concat(chain([text.cut(0, 0)], output))
        except SourceError as failure:
            raise SourceError([*self._diagnostics, *failure.diagnostics]) from None
        except DiaggenError:
            raise
        except Exception as failure:  # a template can make Python raise anything
            raise SourceError([*self._diagnostics, self._explain(failure)]) from None
        text, sites = self._requests.extract(text)
        included = self._includes.files
        return Draft(text, sites, self._has_tags, included, self._names_read, self._diagnostics)

    def load(
        self, environment: Environment, name: str, globals: MutableMapping[str, Any] | None = None
    ) -> Template:
        if not self._file(name):
            raise jinja2.TemplateNotFound(name.removeprefix("missing "))
        return self._compile(name, self._scan(name))

    def _register(self, file: _File) -> str:
        self._files.append(file)
        return f"<template {len(self._files) - 1}>"

    def _file(self, name: str | None) -> _File | None:
        match = re.fullmatch(r"<template (\d+)>", name or "")
        return self._files[int(match[1])] if match else None

    def _resolve(self, name: str, parent_name: str) -> str:
        self._jinja.spend(4)
        if (name, parent_name) not in self._resolved:
            self._jinja.spend(200)  # compiling is dear
            parent = self._file(parent_name)
            assert parent
            found = f"missing {name}"
            if path := self._includes.find(name, parent.chain):
                text = self._includes.read(path)
                found = self._register(_File((*parent.chain, path), text, parent.passed_on))
            self._resolved[name, parent_name] = found
        return self._resolved[name, parent_name]

    def _scan(self, name: str) -> Scanner:
        file = self._file(name)
        assert file
        scanner = Scanner(file.text, file.known, self._jinja)
        scanner.scan()
        if any(found.severity == "error" for found in scanner.diagnostics):
            raise SourceError(scanner.diagnostics)
        self._diagnostics += scanner.diagnostics
        self._has_tags |= scanner.has_tags
        file.passed_on = scanner.bindings.passed_on
        file.known |= scanner.bindings.chosen_names()
        return scanner

    def _compile(self, name: str, scanner: Scanner) -> Template:
        file = self._file(name)
        assert file
        file.skeleton = Skeleton(file.text, scanner.pieces, self._files.index(file))
        tree = self._jinja.meter(self._jinja.parse(file.skeleton.source, name, name))
        self._names_read.update(node.name for node in tree.find_all(nodes.Name))
        code = self._jinja.compile(tree, name, name)
        return Template.from_code(self._jinja, code, self._jinja.make_globals(None))

    @pass_context
    def _output_run(self, context: Context, callees: Mapping[str, Any], file: int, run: int) -> str:
        skeleton = self._files[file].skeleton
        assert skeleton
        parts = [
            self._call(context, callees, part) if isinstance(part, LiteralCall) else part
            for part in skeleton.runs[run]
        ]
        return parts[0] if len(parts) == 1 else self._jinja.concat(parts)

    def _call(self, context: Context, callees: Mapping[str, Any], call: LiteralCall) -> str:
        try:
            if callees[call.callee] is self._requests.macros.get(call.callee):
                self._jinja.spend(1)  # nothing of the user's runs, so it needs no sandbox
                request = request_of(call.callee, call.args, dict(call.kwargs))
                return Traced.made_at(call.tag.position(), self._requests.add(request, call.tag))
            value = self._jinja.call(context, callees[call.callee], *call.args, **call.kwargs)
            return self._output(value, call.tag)
        except DiaggenError:
            raise
        except Exception as failure:
            diagnostic = self._explain(failure, call.tag.position())
            if diagnostic.code == Code.LIMIT.label:
                raise SourceError([diagnostic]) from None
            self._diagnostics.append(diagnostic)  # go on, to report the rest in the same run
            return ""

    @pass_context
    def _output_value(self, _context: Context, value: object, file: int, tag: int) -> str:
        skeleton = self._files[file].skeleton
        assert skeleton
        return self._output(value, skeleton.tags[tag])

    def _output(self, value: object, tag: Call) -> Traced:
        text = str(value)
        if callable(value) and not isinstance(value, jinja2.Undefined):
            raise Refusal(Code.ARGUMENT, "this macro is named but not called", "add its (...)")
        if not text.isascii():
            if _STRAY_SURROGATE.search(MARKER.sub("", text)):
                raise Refusal(Code.TEMPLATE, "this tag's value is not text", "do not slice a probe")
            text = self._requests.attribute(text, tag)
        if isinstance(value, Traced) and value.origins:
            return Traced(text, value.starts, value.origins)
        return Traced.made_at(tag.position(), text)

    def _explain(self, failure: Exception, call: Position | None = None) -> Diagnostic:
        places = [*filter(None, [call]), *self._locate(failure)]
        diagnostic = self._describe(
            failure, places[-1] if places else self._files[-1].text.position(0)
        )
        if places and (places[0].source.name, places[0].line) != diagnostic[:2]:
            reached = f"reached from {places[0].source.name}:{places[0].line}"
            return diagnostic._replace(message=f"{diagnostic.message} ({reached})")
        return diagnostic

    def _describe(self, failure: Exception, position: Position) -> Diagnostic:
        message = str(failure)
        if isinstance(failure, Refusal):
            return position.diagnose(failure.code, message, failure.mend)
        if isinstance(failure, RecursionError | SyntaxError):
            message = "the template nests past the limit of what Jinja can compile"
            return position.diagnose(Code.LIMIT, message, "split the expression or the blocks")
        if isinstance(failure, MemoryError | OverflowError):
            message = f"the template asks for more than the limit allows: {message or 'memory'}"
            return position.diagnose(Code.LIMIT, message, "check its sizes and ranges")
        if isinstance(failure, jinja2.TemplateNotFound):
            message = f"cannot find `{failure.name}`"
            return position.diagnose(Code.INCLUDE, message, "name its folder with -I")
        if isinstance(failure, jinja2.UndefinedError):
            return self._explain_undefined(position, message)
        if isinstance(failure, jinja2.TemplateSyntaxError):
            message = (failure.message or "").replace("')'", "the end of the tag")
            return position.diagnose(Code.TEMPLATE, message, f"mend the tag; {KEEP_AS_C}")
        if isinstance(failure, TypeError) and message.startswith("macro "):
            return position.diagnose(Code.ARGUMENT, message, "compare the call with the macro")
        return position.diagnose(Code.TEMPLATE, message or type(failure).__name__, "mend the tag")

    def _explain_undefined(self, position: Position, message: str) -> Diagnostic:
        match = re.fullmatch(r"'(\w+)' is undefined", message)
        if not match:
            message = re.sub(r"the template '<template \d+>' \(.*?\)", "that template", message)
            return position.diagnose(Code.UNDEFINED, message, "check the spelling")
        known = MACRO_NAMES.union(*(file.known for file in self._files))
        meant = nearest(match[1], known)
        mend = f"did you mean `{meant}`?" if meant else f"define it, as with -D {match[1]}=VALUE"
        tag = position.source.text[position.offset : position.offset + 40]
        if meant not in MACRO_NAMES and re.match(r"\{\{\W*k?DIAG", tag):
            mend = f"a probe takes its code in quotes{'; or ' + mend if meant else ''}"
        elif meant not in MACRO_NAMES and tag.startswith("{{"):
            mend += f"{'' if meant else ';'} {KEEP_AS_C}"
        return position.diagnose(Code.UNDEFINED, f"`{match[1]}` is undefined", mend)

    def _locate(self, failure: Exception) -> Iterator[Position]:
        """The places in the user's templates that the failure passed through, outermost first."""
        frames: list[tuple[str | None, int]] = []
        for frame, line in traceback.walk_tb(failure.__traceback__):
            if template := frame.f_globals.get("__jinja_template__"):
                line = template.get_corresponding_lineno(line)
            frames.append((frame.f_code.co_filename, line))
        if isinstance(failure, jinja2.TemplateSyntaxError):
            frames.append((failure.name, failure.lineno))
        for name, line in frames:
            if (file := self._file(name)) and file.skeleton:
                if "Unexpected end of template" in str(failure) and file.skeleton.open_blocks:
                    yield file.text.position(file.skeleton.open_blocks[-1])
                else:
                    yield file.text.position(file.skeleton.offset(line))

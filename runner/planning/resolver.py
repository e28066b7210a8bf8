"""The one way from a name in the config to a checked plugin and its identity."""

from __future__ import annotations

import collections.abc
import dataclasses
import functools
import inspect
import os
import types
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import pydantic

from runner.contracts import Agent, ModelRef, Prompt, Role, Sandbox, Scorer, Setup, Tool, traits_of
from runner.errors import InputError, Problems, unknown
from runner.files import read_tree
from runner.folders import in_conf
from runner.identity import digest
from runner.planning.compose import Point
from runner.planning.loading import load, source_of
from runner.records import Json
from runner.results import Analysis
from runner.usage import Price

GROUPS: dict[Any, str] = {
    Agent: "agent",
    Analysis: "analysis",
    ModelRef: "model",
    Prompt: "prompt",
    Sandbox: "sandbox",
    Scorer: "benchmark/scorer",
    Setup: "setup",
    Tool: "tool",
}
ASYNC_METHODS = {"agent": "solve", "benchmark/scorer": "score", "tool": "run"}
INNER_AGENT = "inner"  # conf/agent/inner.yaml: a role's agent where it names none
USUAL_MODEL = "auto"  # whose tier is meant where `model=` itself names a tier
DEEPEST = 12


@dataclass(frozen=True)
class Built:
    value: Any
    identity: Any = None
    parts: tuple[Any, ...] = ()  # every plugin, model and role in it
    settings: Json = field(default_factory=dict)  # as configured, for the record


@dataclass(frozen=True)
class _ModelSettings:
    """What the engine takes on every model."""

    price: Price | None = None
    retries: Annotated[int, pydantic.Field(ge=1)] = ModelRef.retries
    endpoint_id: str | None = None


@dataclass
class Resolver:
    point: Point
    prices: dict[str, Price]  # the price list; a model's own `price` is added to it
    cache: dict[str, Any]  # equal models of several cells are one object, with one client or one set of weights
    fallback: bool = True  # whether an option that chooses may take its keyless side
    judging: bool = False
    notes: list[str] = field(default_factory=list)

    def plugin(self, group: str, value: Any, where: str) -> Built:
        settings = self.expand(group, value, where)
        if group == "prompt":
            return self.construct(Prompt, settings, where)
        if group == "model":
            return self._model(self._tier(settings, where), where)
        files = self.value(list[Path], settings.pop("files", []), f"{where}.files").value if group == "agent" else []
        built = self.target(settings, where)
        _check_protocol(built.value, group, where)
        return dataclasses.replace(built, identity=[built.identity, *map(_content, files)])

    def expand(self, group: str, value: Any, where: str) -> Json:
        """An option's settings. A use of the top-level option has the dotted overrides that were given for that."""
        if where.count(".") > DEEPEST:
            raise InputError(f"{where.partition('.')[0]} contains itself. Name another {group} inside it.")
        if not isinstance(value, str | dict):
            raise InputError(f"{where} must be a name or {{use: NAME, …}}, not {value!r}.")
        settings: Json = {"use": value} if isinstance(value, str) else dict(value)
        top = self.point.config.get(group)
        if isinstance(top, dict) and "use" in settings:
            choice = self.point.choices.get(group)
            if self.judging and choice:  # a judge shares the way to the provider, but never the arm's model
                own = self.point.option(group, choice)
                arms = ("name", "price") if top.get("name") != own.get("name") else ()
                top = {k: v for k, v in top.items() if k not in arms} | {k: v for k, v in own.items() if k in arms}
            if settings["use"] == choice or ("choose" in top and settings["use"] == self._side(top)):
                del settings["use"]
                settings = _merged(top, settings)
        for _ in range(DEEPEST):
            if "choose" in settings:
                settings["use"] = self._side(settings)
                self.notes.append(settings.pop("choose")["notes"][settings["use"]])
            if "use" not in settings:
                return settings
            settings = _merged(self.point.option(group, str(settings.pop("use"))), settings)
        raise InputError(f"{where} uses itself. Give its file another name than the option that it extends.")

    def target(self, settings: Json, where: str) -> Built:
        """The plugin that `_target_` names."""
        settings = dict(settings)
        if "_target_" not in settings:
            raise InputError(f"{where} names no option. Write {where}={{use: NAME, …}}, or give it a _target_.")
        kind = load(target := settings.pop("_target_"), where)
        built = self.construct(kind, settings, where)
        traits = traits_of(built.value)
        own = {key: each for key, each in built.identity.items() if key not in traits.operational}
        source = None if target.startswith("runner.") else source_of(kind, where)
        identity = [kind.__name__, traits.version, source, own, traits.fingerprint]
        return Built(built.value, identity, (built.value, *built.parts), built.settings)

    def construct(self, kind: Any, settings: Any, where: str) -> Built:
        """Call `kind` with checked settings. Those at their default are no part of its identity."""
        if not isinstance(settings, dict):
            raise InputError(f"{where} must be a map of settings, not {settings!r}.")
        parameters, prefix = _parameters(kind), f"{where}." if where else ""
        arguments: dict[str, Built] = {}
        with Problems() as problems:
            for key, value in settings.items():
                with problems.caught():
                    if key not in parameters:
                        raise InputError(unknown("setting", f"{prefix}{key}", (prefix + each for each in parameters)))
                    arguments[key] = self.value(parameters[key][0], value, prefix + key)
            for key, (_, default) in parameters.items():
                if default is inspect.Parameter.empty and key not in settings:
                    problems.add(f"{prefix}{key} is not set. Give it as {prefix}{key}=…")
        try:
            made = kind(**{key: built.value for key, built in arguments.items()})
        except ValueError as error:
            raise InputError(f"{where}: {error}") from error
        identity = {
            key: built.identity
            for key, built in arguments.items()
            if built.parts or digest(built.value) != digest(parameters[key][1])
        }
        return Built(made, identity, tuple(part for built in arguments.values() for part in built.parts), settings)

    def value(self, annotation: Any, value: Any, where: str) -> Built:
        options = typing.get_args(annotation) if _is_union(annotation) else (annotation,)
        kinds = [each for each in options if each is not types.NoneType]
        if value is None and len(kinds) < len(options):
            return Built(None)
        kind = kinds[0] if len(kinds) == 1 else None
        if kind in GROUPS:
            return self.plugin(GROUPS[kind], value, where)
        if kind is Role:
            given = {"model": value} if isinstance(value, str) else value
            if isinstance(given, dict) and "use" in given:  # an `agent` beside it is the file's, which Hydra merged in
                given = {"agent": {key: each for key, each in given.items() if key != "agent"}}
            role = self.construct(Role, {"agent": INNER_AGENT} | given if isinstance(given, dict) else given, where)
            return dataclasses.replace(role, parts=(role.value, *role.parts))
        if dataclasses.is_dataclass(kind):
            return self.construct(kind, value, where)
        origin, inner = typing.get_origin(kind), typing.get_args(kind)
        if origin in (list, collections.abc.Sequence) and isinstance(value, list):
            items = [self.value(inner[0], each, f"{where}[{i}]") for i, each in enumerate(value)]
            parts = tuple(part for item in items for part in item.parts)
            return Built([item.value for item in items], [item.identity for item in items], parts)
        if origin in (dict, collections.abc.Mapping) and isinstance(value, dict):
            named = {str(key): self.value(inner[1], each, f"{where}.{key}") for key, each in value.items()}
            parts = tuple(part for item in named.values() for part in item.parts)
            return Built({k: v.value for k, v in named.items()}, {k: v.identity for k, v in named.items()}, parts)
        if origin in (list, collections.abc.Sequence) and inner[0] in (*GROUPS, Role):
            raise InputError(f"{where} must be a list, such as [{value}].")
        checked = _validated(annotation, value, where)
        return Built(checked, checked)

    def _tier(self, settings: Json, where: str) -> Json:
        """`tier: weak` is the top-level model with what its `tiers.weak` says laid over it, if it says anything."""
        if tier := settings.pop("tier", None):
            nested = "tier" in self.point.config["model"]
            top = self.expand("model", USUAL_MODEL if nested else self.point.choices["model"], where)
            tiers = _validated(dict[str, Json], top.get("tiers", {}), "model.tiers")
            if "name" in tiers.get(tier, {}):
                top.pop("price", None)  # it is another model's
            settings = _merged(_merged(top, tiers.get(tier, {})), settings)
        settings.pop("tiers", None)
        if tier:
            self.notes.append(f"The {tier} tier is {self._model(settings, where).value.name}.")
        return settings

    def is_keyless(self) -> bool:
        """Whether the top-level model is one that chooses, and takes its keyless side."""
        top = self.point.config["model"]
        return isinstance(top, dict) and "choose" in top and self._side(top) == top["choose"]["else"]

    def _same_way(self, settings: Json) -> Json:
        """Overrides of the top-level model's `access` settings hold for each model of its kind that sets none."""
        settings = dict(settings)
        access, top = settings.pop("access", ()), self.point.config.get("model")
        given = {key: top[key] for key in access if key in top} if isinstance(top, dict) else {}
        if not given or any(key in settings for key in access):
            return settings
        # An option's own address is its alone, and so is a key that was given for that address.
        aside = dataclasses.replace(self, notes=[], fallback=False)
        option = aside.expand("model", self.point.option("model", str(self.point.choices["model"])), "model")
        kind = option.get("_target_", settings.get("_target_"))  # a tier names none
        shares = kind == settings.get("_target_") and not any(key in option for key in access)
        return settings | given if shares else settings

    def _model(self, settings: Json, where: str) -> Built:
        settings = self._same_way(settings)
        if (name := digest(settings)) not in self.cache:
            own = {key: settings[key] for key in _parameters(_ModelSettings) if key in settings}
            engine: _ModelSettings = self.construct(_ModelSettings, own, where).value
            built = self.target({key: each for key, each in settings.items() if key not in own}, where)
            identity = [*built.identity[:-1], engine.endpoint_id or built.identity[-1]]
            if engine.price:
                if self.cache.setdefault(f"price of {built.value.name}", engine.price) != engine.price:
                    raise InputError(f"{built.value.name} is given two prices. A sweep has one price for each model.")
                self.prices[built.value.name] = engine.price
            model = ModelRef(built.value, digest(identity), self.prices.get(built.value.name), engine.retries)
            self.cache[name] = Built(model, model.key, (model, *built.parts), own | built.settings)
        return typing.cast(Built, self.cache[name])

    def _side(self, settings: Json) -> str:
        rule = settings["choose"]
        wanted = any(map(os.environ.get, rule["if_set"])) or any(key in settings for key in rule["if_given"])
        return str(rule["then"] if wanted or not self.fallback else rule["else"])


def _merged(under: Json, over: Json) -> Json:
    merged = dict(under)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(under.get(key), dict) and "use" not in value
        merged[key] = _merged(under[key], value) if both else value
    return merged


def _check_protocol(plugin: Any, group: str, where: str) -> None:
    if method := ASYNC_METHODS.get(group):
        found = getattr(plugin, method, None)
        if not (found and inspect.iscoroutinefunction(found)):
            raise InputError(f"{where}: {type(plugin).__name__} needs a method `async def {method}`.")


@functools.cache
def _parameters(kind: Any) -> Mapping[str, tuple[Any, Any]]:
    """Each setting's annotation and default."""
    fields = {each.name: each for each in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    annotated = kind if fields or not inspect.isclass(kind) else kind.__init__
    hints = typing.get_type_hints(annotated, include_extras=True)
    parameters = {}
    for name, parameter in inspect.signature(kind).parameters.items():
        factory = getattr(fields.get(name), "default_factory", None)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            parameters[name] = hints.get(name, Any), factory() if callable(factory) else parameter.default
    return parameters


def _is_union(annotation: Any) -> bool:
    return typing.get_origin(annotation) in (typing.Union, types.UnionType)


@functools.cache
def _adapter(annotation: Any) -> pydantic.TypeAdapter[Any]:
    config = pydantic.ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False, arbitrary_types_allowed=True)
    return pydantic.TypeAdapter(annotation, config=config)


def _validated(annotation: Any, value: Any, where: str) -> Any:
    if type(value) is int and annotation in (Path, Path | None):  # a folder named after a build's number
        value = str(value)
    try:
        checked = _adapter(annotation).validate_python(value)
    except pydantic.ValidationError as error:
        for kind in (annotation, *typing.get_args(annotation)):
            if typing.get_origin(kind) is typing.Literal:
                raise InputError(unknown(where, value, map(str, typing.get_args(kind)))) from error
        cause = error.errors()[0]["msg"].replace("Input should", "it should")
        meant_null = str(value).lower() in ("", "none") and types.NoneType in typing.get_args(annotation)
        hint = f" For none, write {where}=null." if meant_null else ""
        raise InputError(f"{where}={value} is not valid: {cause}.{hint}") from error
    if isinstance(checked, Path) and str(checked).startswith("conf:"):
        return in_conf(str(checked).removeprefix("conf:")) or checked
    return checked.expanduser() if isinstance(checked, Path) else checked


def _content(path: Path) -> Any:
    if not path.exists():
        raise InputError(f"agent.files lists {path}, which does not exist.")
    return read_tree(path) if path.is_dir() else path.read_bytes()

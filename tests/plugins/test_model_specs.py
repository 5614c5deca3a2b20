"""Specs cannot import their model classes, so the classes annotate the parameters again. These must agree."""

from dataclasses import MISSING, fields, is_dataclass
from typing import Literal, get_args, get_origin

import pytest

from helpers import installed_names, model_config
from mdabench.neural import NeuralModel


def erase_literals(annotation):
    if get_origin(annotation) is Literal:
        return type(get_args(annotation)[0])
    if get_origin(annotation) is tuple:
        return tuple[tuple(map(erase_literals, get_args(annotation)))]
    return annotation


@pytest.mark.parametrize("name", installed_names("models"))
def test_a_model_class_has_the_types_of_its_spec_and_no_defaults(name):
    config = model_config(name)
    model = config.build()
    trainer_fields = {field.name for field in fields(NeuralModel)} if isinstance(model, NeuralModel) else set()
    expected = {
        parameter.name: (erase_literals(parameter.type or type(parameter.default)), MISSING)
        for parameter in config.spec.parameters
        if parameter.name not in trainer_fields
    }
    model_fields = fields(model) if is_dataclass(model) else ()
    assert {
        field.name: (field.type, field.default) for field in model_fields if field.name not in trainer_fields
    } == expected

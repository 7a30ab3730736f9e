"""Layers, models and training. Arrays are (batch, channel, ...)."""

from .._core.ml import *
from . import models as models

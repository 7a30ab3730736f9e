"""Ready networks, with open batch and image sizes."""

from .._core.ml import dncnn as dncnn
from .._core.ml import unet as unet

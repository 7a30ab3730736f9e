"""Ready networks: two for images of any size, and three that reconstruct."""

from .._core.ml import dncnn as dncnn
from .._core.ml import fbp_unet as fbp_unet
from .._core.ml import filtered_fbp as filtered_fbp
from .._core.ml import learned_primal_dual as learned_primal_dual
from .._core.ml import unet as unet

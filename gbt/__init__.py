__version__ = "0.1.0"
from gbt.estimators.boosting import *
from gbt.estimators.family import *
from gbt.estimators.loading import *
from gbt.splitters.methods import *
from gbt.sampling import *

"""The options with which ``audit`` probes someone else's detector."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

from poisonbound.cli.arguments import Signed
from poisonbound.core.errors import InputError
from poisonbound.families.external.loading import load_detector


@Parameter(name="*", group=Group("Probing a scikit-learn, PyOD or River detector"))
@dataclass(frozen=True, kw_only=True)
class ProbeOptions:
    """The user's own detector.

    Parameters
    ----------
    detector
        MODULE:CLASS, such as sklearn.ensemble:IsolationForest, or MODULE:OBJECT. The module is
        imported, which runs its code; it may lie in the current folder.
    detector_arg
        NAME=VALUE, an argument of that class, as a Python literal or a word. Repeatable. A class
        that takes a contamination gets 0.01 unless it is given.
    retrain_every
        The arrivals from one retraining to the next. Default: 25, or 1 for River.
    probe_arrivals
        Give up a run after this many arrivals. Default: the most of 2,000, two windows and 20
        retrainings.
    """

    detector: str | None = None
    detector_arg: Annotated[tuple[str, ...], Parameter(consume_multiple=False)] = ()
    retrain_every: Signed = None
    probe_arrivals: Signed = None

    def loaded(self) -> Any:
        """The detector, if one is named."""
        if self.detector is None:
            if self.detector_arg:
                raise InputError("--detector-arg needs --detector")
            return None
        # At the end of the path, a file in this folder cannot pose as an installed library.
        if (folder := str(Path.cwd())) not in sys.path:
            sys.path.append(folder)
        return load_detector(self.detector, self.detector_arg)

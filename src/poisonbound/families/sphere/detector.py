"""The self-retraining hypersphere detector."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from poisonbound.core.arrays import Flags, Matrix, Vector
from poisonbound.core.errors import InputError, NotFittedError
from poisonbound.core.lazy_rows import LazyRows, Rows, part_of, stacked
from poisonbound.core.options import options_of, with_options, wrong_type
from poisonbound.families.sphere.choices import RadiusRule
from poisonbound.families.sphere.engine.linear_sphere import Sphere
from poisonbound.families.sphere.engine.protocol import AnySphere
from poisonbound.families.sphere.guard_options import Guards
from poisonbound.families.sphere.kernel.kernel_sphere import KernelSphere
from poisonbound.families.sphere.options import DetectorOptions, SphereOptions
from poisonbound.families.sphere.space import AnySpace, Space, fit_space
from poisonbound.features.encoding import Encoding
from poisonbound.features.known_strings import KnownStrings
from poisonbound.features.quoting import listed
from poisonbound.features.records import is_table
from poisonbound.features.roles import Roles

STOCK_ROWS = 2000
"""Attacks with real records start from this many of the last normal rows."""


def encode_normal(normal: Any, roles: Roles, design: SphereOptions) -> tuple[Encoding, Rows]:
    """Fit an encoding on rows that will all be learned in order, and encode a private copy."""
    if is_table(normal):
        from poisonbound.features.vetting import vet_as_given

        vet_as_given(normal, roles)
    encoding = Encoding.fit(normal, roles)
    encoding = encoding.by_direction() if design.is_cosine else encoding
    vectors = encoding.encode_lazily(normal)
    return encoding, vectors if isinstance(vectors, LazyRows) else vectors.copy()


def start_sphere(design: SphereOptions, space: AnySpace, window: Rows) -> AnySphere:
    """A detector of the kind that the geometry calls for, fitted on the rows of `window`."""
    if isinstance(space, Space):
        return Sphere.start(design.retraining, space, window, design.seed)
    return KernelSphere.start(design.retraining, space, window[:], design.seed)


@dataclass(frozen=True, eq=False)
class FittedSphere:
    """A running detector, with its encoding and the normal rows that it was fitted on.

    The last `anchor_rows` of them gave the anchor. One from a model file has no normal rows.
    `attached` holds state that the layers above keep with it, such as that of the drift notice.
    `phrases` holds the strings behind some rows' hashed text, for attacks to splice.
    """

    encoding: Encoding
    sphere: AnySphere
    normal: Rows
    anchor_rows: int = 0
    attached: dict[str, Any] = field(default_factory=dict)
    phrases: KnownStrings = field(default_factory=KnownStrings)

    @staticmethod
    def start(
        design: SphereOptions,
        encoding: Encoding,
        space: AnySpace,
        normal: Rows,
        *,
        may_be_flat: bool = False,
    ) -> "FittedSphere":
        """Start from the last window of the normal rows. It must give a radius, unless excused."""
        assert encoding.cosine == design.is_cosine, "cosine floors are about unit vectors"
        rule = design.retraining.radius_rule
        if rule is RadiusRule.MAD and encoding.width != 1:
            raise InputError(
                f"‹radius_rule=mad› needs one number column, not {listed(encoding.names)}"
            )
        window = part_of(normal, slice(len(normal) - design.window_for(len(normal)), None))
        sphere = start_sphere(design, space, window)
        if sphere.radius == 0 and not may_be_flat:
            rows = (
                "normal rows" if rule is RadiusRule.FIXED else f"last {len(window):,} normal rows"
            )
            raise InputError(
                f"the {rule} rule gives a radius of 0, as too many of the {rows} are alike in "
                f"{listed(encoding.names)}; give a fixed ‹radius›, or rows that vary"
            )
        return FittedSphere(encoding, sphere, normal, len(window))

    def knowing(self, vectors: Matrix, strings: Mapping[str, Sequence[str]]) -> "FittedSphere":
        """The same detector, told what these vectors hold in each text column."""
        phrases = self.phrases.copy()
        for name, block in self.encoding.text_blocks.items():
            if name in strings:
                phrases.add(vectors[:, block], strings[name])
        return replace(self, phrases=phrases)

    def with_stock(self, normal: Any) -> "FittedSphere":
        """The same detector, told the strings of the last of the rows that it was fitted on."""
        if not self.encoding.has_text:
            return self
        strings = self.encoding.records(normal).tail(STOCK_ROWS).to_dict(as_series=False)
        return self.knowing(self.normal[-STOCK_ROWS:], strings)


class Hypersphere:
    """Accept what lies within a radius of the centre, and retrain on it.

    The keywords are the options of ``poisonbound audit``; ``help(Hypersphere)`` describes each.
    The geometry is frozen at `fit`. A kernel is a function from two arrays of rows to their Gram
    matrix. An array's columns are named x1, x2, ….

    Examples
    --------
    >>> detector = Hypersphere(geometry="euclidean", radius=2.0).fit([[-1.0], [1.0]])
    >>> detector.offer([[3.0], [2.0], [3.0]]).tolist()
    [False, True, True]
    >>> detector.centroid
    array([2.])
    """

    @with_options
    def __init__(
        self,
        *,
        given: DetectorOptions = options_of(DetectorOptions, learns="accepted"),
        guards: Guards = options_of(Guards),
        roles: Roles = options_of(
            Roles, "ignore", "text", "categorical", "number", "integer", "valid"
        ),
    ) -> None:
        """Describe a detector. It is fitted by `fit`."""
        self.design, self.roles = given.design(guards), roles
        self._fitted: FittedSphere | None = None

    @staticmethod
    def running(design: SphereOptions, fitted: FittedSphere, roles: Roles) -> "Hypersphere":
        """Wrap a detector that the layers above have fitted or loaded."""
        detector = Hypersphere()
        detector.design, detector._fitted, detector.roles = design, fitted, roles
        return detector

    @property
    def fitted(self) -> FittedSphere:
        """The running detector, for the layers above."""
        if self._fitted is None:
            raise NotFittedError("this Hypersphere is not fitted yet; call fit(normal) first")
        return self._fitted

    def fit(self, normal: Any) -> Self:
        """Freeze the geometry, and anchor the detector on the last window of these rows.

        Rows are a 2-D array, or a pandas, polars or Arrow table.
        """
        encoding, vectors = encode_normal(normal, self.roles, self.design)
        space = fit_space(self.design, vectors, encoding.numeric)
        self._fitted = FittedSphere.start(self.design, encoding, space, vectors).with_stock(normal)
        return self

    def distance(self, rows: Any) -> Vector:
        """Each row's distance from the centre, in radii. Nothing is learned."""
        fitted = self.fitted
        return stacked(fitted.sphere.distances, fitted.encoding.encode_lazily(rows))

    def offer(self, rows: Any, *, batch: bool = False) -> Flags:
        """Test and learn rows in order, and return which were accepted.

        Rows are a 2-D array or a table; a dict or a pandas Series is one row.
        The detector retrains after each row or, with `batch`, once after testing them all.
        A bad row raises `ValueError`, and then none is learned.
        """
        fitted = self.fitted
        if batch or fitted.sphere.has_kernel:  # These must be learned, or refused, as a whole.
            return fitted.sphere.offer(fitted.encoding.encode(rows), batch=batch) <= 1
        return stacked(fitted.sphere.offer, fitted.encoding.encode_lazily(rows)) <= 1

    @property
    def centroid(self) -> Vector | None:
        """The centre in the data's units, with each category's share. None for a kernel."""
        return self.fitted.sphere.centroid

    @property
    def radius(self) -> float:
        """The radius now, in the geometry's units."""
        return self.fitted.sphere.radius


def as_detector(value: Any, name: str) -> Hypersphere:
    """Refuse an argument that is no detector of ours."""
    if not isinstance(value, Hypersphere):
        raise wrong_type(value, name, "a Hypersphere (an adapter holds one as an attribute)")
    return value

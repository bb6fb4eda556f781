"""What a kernel audit samples or leaves out, in words."""

from poisonbound.core.limits import KERNEL_ROWS
from poisonbound.families.sphere.audit.subject import NO_KERNEL_HISTORY, AuditedSphere
from poisonbound.families.sphere.choices import Learns
from poisonbound.families.sphere.kernel.kernel_space import KernelSpace
from poisonbound.geometry.kernels import Rbf


def bandwidth_of(subject: AuditedSphere) -> float | None:
    """The width of its kernel, if that is ``rbf``."""
    kernel = subject.space.kernel if isinstance(subject.space, KernelSpace) else None
    return kernel.bandwidth if isinstance(kernel, Rbf) else None


def kernel_notes(subjects: list[AuditedSphere]) -> tuple[str, ...]:
    """Sentences for the report. A linear geometry has none."""
    first = subjects[0]
    if not first.design.has_kernel:
        return ()
    notes = [
        "Floors are about the exact kernel detector, and attacks on it are real records, "
        "so the two need not meet."
    ]
    if len(first.traffic.normal) > KERNEL_ROWS:
        notes.append(
            f"A kernel is slow on many rows, so a radius that the data sets comes from a sample of "
            f"{KERNEL_ROWS:,}, and false alarms are measured on no more than that many."
        )
    if first.design.retraining.learns is Learns.CLIPPED:
        notes.append("With a kernel, only average-out and grow can learn clipped records.")
    if first.lacks_windows:
        notes.append(f"{NO_KERNEL_HISTORY.capitalize()}; an earlier one may be weaker.")
    return tuple(notes)

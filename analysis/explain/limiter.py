"""Q2: what limits a run, in one sentence with its evidence."""

from dataclasses import dataclass, replace

from analysis.explain.assumptions import Assumptions
from analysis.explain.levels import AT_LEAST, Level, cache_bytes, why_no_traffic
from analysis.explain.run import Run
from analysis.explain.shares import Share
from analysis.explain.synchronisation import Synchronisation
from analysis.units import with_prefix

# A roof explains the time if the work would take this share of it at that roof's rate.
ROOF_SHARE = 0.6
# Several do if they would take this share one after another.
COMBINED_SHARE = 0.75
SYNCHRONISATION_SHARE = 0.25
ABOVE_ROOF_SHARE = 1.1
NOTABLE_SHARE = 0.1
NOISY_SPREAD = 0.25
# Simulated traffic that was scaled by more than this can suggest a limiter, but not prove it.
FAR_SCALE = 10
_PHASES = {
    "read": "reading and weighting",
    "plan": "preparing the gridder",
    "grid": "gridding",
    "fft": "the FFT",
    "write": "writing the image",
}


@dataclass(frozen=True)
class Limiter:
    # "fma", "instructions", a level's name, "atomics", "imbalance", "waiting", "reduction",
    # "storage", "phase", "several" or "none".
    kind: str
    sentence: str
    evidence: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # Reasons to trust it less.
    is_tentative: bool = False


@dataclass(frozen=True)
class _Roof:
    kind: str
    share: float
    activity: str
    detail: str

    def __str__(self) -> str:
        return f"{self.activity} {self.detail}"


def _whole(share: float | None) -> str:
    return f"{100 * (share or 0):.0f} %"


def _fma_roof(run: Run) -> list[_Roof]:
    rate, ceiling = run.executed_flops.over(run.seconds, "flop/s"), run.own_fma_roof()
    share = rate.over(ceiling).value
    if share is None:
        return []
    detail = f"at {rate.text()}, {_whole(share)} of the FMA ceiling"
    if ceiling.value != run.timing.ceiling:
        threads = f"{run.threads} thread{'s' if run.threads > 1 else ''}"
        detail += f" for this instruction set on {threads}"
    return [_Roof("fma", share, "arithmetic", detail)]


def _level_roof(level: Level) -> list[_Roof]:
    if level.share.value is None:
        return []
    at = "at no less than" if level.traffic.reason == AT_LEAST else "at"
    detail = (
        f"{at} {level.rate.text()} ({level.rate.origin}), "
        f"{_whole(level.share.value)} of that level's ceiling"
    )
    return [_Roof(level.name, level.share.value, f"traffic with {level.name}", detail)]


def _issue_roof(run: Run, assumed: Assumptions) -> list[_Roof]:
    instructions = run.counter("instructions", "")
    # The simulation has counted other loops than those that ran.
    if run.is_on_gpu or (instructions.origin == "simulated" and run.record.isa_used == "avx512"):
        return []
    cycles = run.counter("cycles", "")
    if cycles.value is None:
        cycles = run.ceiling("clock", "Hz").times(run.timing.median_s * run.threads, "")
    rate = instructions.over(cycles)
    if rate.value is None:
        return []
    share = rate.value / assumed.instructions_per_cycle
    detail = (
        f"at {rate.value:.2f} a cycle ({rate.origin}), {_whole(share)} of the assumed "
        f"{assumed.instructions_per_cycle:g}"
    )
    if run.timing.executed_flops and instructions.value:
        detail += f", with {run.timing.executed_flops / instructions.value:.2g} flops for each"
    return [_Roof("instructions", share, "issuing instructions", detail)]


def _by_roofs(roofs: list[_Roof], has_traffic: bool) -> Limiter:
    if not roofs:
        return Limiter("none", "No roof explains the time, because no ceiling is known.")
    # The width of issue is only assumed, so a measured roof that is reached comes first.
    reached = [roof for roof in roofs if roof.share >= ROOF_SHARE]
    if reached:
        top = min(reached, key=lambda roof: roof.kind == "instructions")
        return Limiter(top.kind, f"Limited by {top}.")
    # Loads and stores issue beside the arithmetic, so the core's own roofs do not add up.
    core = [roof for roof in roofs if roof.kind in ("fma", "L1", "instructions")]
    parts = [roof for roof in roofs if roof not in core[1:] and roof.share >= NOTABLE_SHARE]
    total = sum(roof.share for roof in parts)
    if total >= COMBINED_SHARE:
        listed = ", ".join(f"{roof.activity} ({_whole(roof.share)})" for roof in parts)
        return Limiter(
            "several",
            f"No single roof explains the time, but these would take {_whole(total)} of it if "
            f"they did not overlap: {listed}.",
        )
    known = "" if has_traffic else " that is known"
    return Limiter("none", f"No roof{known} explains the time: the nearest is {roofs[0]}.")


def _by_credible_roofs(
    run: Run, roofs: list[_Roof], levels: tuple[Level, ...], has_traffic: bool
) -> Limiter:
    """Allow for traffic that was simulated on a far smaller problem, or with other loops."""
    is_far = any(row.number("scale") > FAR_SCALE for row in run.table("callgrind_setup").rows)
    unsure = {level.name for level in levels if level.traffic.origin == "simulated"}
    if not is_far:
        # The AVX2 loops touch the same data, but have fewer registers to keep them in.
        unsure &= {"L1"} if run.record.isa_used == "avx512" else set()
    if any(roof.kind in unsure and roof.share > ABOVE_ROOF_SHARE for roof in roofs):
        return _by_roofs([roof for roof in roofs if roof.kind not in unsure], has_traffic=False)
    limiter = _by_roofs(roofs, has_traffic)
    if limiter.kind not in unsure and not (unsure and limiter.kind == "several"):
        return limiter
    sentence = limiter.sentence.replace("Limited", "Perhaps limited").replace("would", "might")
    return replace(limiter, sentence=sentence, is_tentative=True)


def _by_synchronisation(run: Run, sync: Synchronisation, roofs: list[_Roof]) -> Limiter | None:
    parts = {"atomics": sync.atomics, "waiting": sync.waiting, "reduction": sync.reduction}
    kind = max(parts, key=lambda name: parts[name].value or 0)
    share = parts[kind].value or 0
    if (sync.total.value or 0) < SYNCHRONISATION_SHARE:
        return None
    waits = f"the threads spend {_whole(share)} of their time waiting"
    waits += f", mostly {sync.longest_wait}" if sync.longest_wait else ""
    without = run.counter("seconds_without_atomics", "s")
    if kind == "atomics" and without.value is not None:
        cause = f"atomic updates: without them it takes {without.text()}, {_whole(share)} less"
    elif kind == "atomics":
        cause = f"atomic updates: {_whole(share)} of the samples fall on locked instructions"
    elif kind == "reduction":
        cause = f"reduction: the threads spend {_whole(share)} of their time combining results"
    elif (sync.imbalance.value or 0) >= share / 2:
        kind = "imbalance"
        cause = (
            f"load imbalance: {waits}, and the average one works "
            f"{_whole(sync.imbalance.value)} less than the busiest"
        )
    else:
        cause = f"synchronisation: {waits}"
    evidence = []
    if roofs and (rest := 1 - (sync.total.value or 0)) >= NOTABLE_SHARE:
        evidence.append(
            f"Outside synchronisation, {roofs[0].activity} reaches "
            f"{_whole(roofs[0].share / rest)} of its roof."
        )
    return Limiter(kind, f"Limited by {cause}.", tuple(evidence))


def _by_phases(run: Run, shares: tuple[Share, ...]) -> Limiter | None:
    """Judge a whole job by its longest phase, because the phases have different roofs."""
    known = {name: run.counter(f"{name}_seconds", "s").value for name in _PHASES}
    seconds = {name: value for name, value in known.items() if value is not None}
    if len(seconds) < len(_PHASES) or not (total := sum(seconds.values())):
        return None
    storage = {share.name.removeprefix("storage "): share for share in shares}

    def described(name: str) -> str:
        text = f"{_PHASES[name]}, {_whole(seconds[name] / total)} of the time"
        if name in storage and storage[name].of_measured.value is not None:
            share = storage[name]
            text += (
                f", at {share.achieved.text()}, {_whole(share.of_measured.value)} of the file "
                "system's bandwidth"
            )
        return text

    longest, *others = sorted(seconds, key=lambda name: -seconds[name])
    cached = run.counter("input_cached_share", "1").value
    evidence = [f"Then {described(name)}." for name in others]
    if cached is not None:
        evidence.append(f"{_whole(cached)} of the input was in the page cache before a pass.")
    is_from_cache = longest == "read" and (cached or 0) > 0.5
    reached = storage[longest].of_measured.value or 0 if longest in storage else 0
    if reached >= ROOF_SHARE and not is_from_cache:
        return Limiter("storage", f"Limited by storage: {described(longest)}.", tuple(evidence))
    sentence = f"Storage does not explain the time: the longest phase is {described(longest)}."
    return Limiter("phase", sentence, tuple(evidence))


def _context(run: Run, kind: str) -> list[str]:
    facts = []
    table, sizes = run.counter("table_bytes", "B"), cache_bytes(run)
    if table.value and kind not in ("fma", "instructions") and not run.is_on_gpu:
        home = next((name for name, size in sizes.items() if table.value <= size), None)
        where = f"fits in {home}" if home else "fits in no cache"
        facts.append(f"The kernel table of {table.text()} {where}.")
    gather_s, median_s = run.timing.gather_s, run.timing.median_s
    if gather_s and gather_s >= NOTABLE_SHARE * median_s:
        facts.append(f"Gathering the values, timed alone, takes {_whole(gather_s / median_s)}.")
    if run.timing.whole_pass_s:
        whole = with_prefix(run.timing.whole_pass_s, "s")
        facts.append(f"With the transfers to and from the GPU, a pass takes {whole}.")
    if run.threads < run.record.threads and not run.is_on_gpu:
        facts.append(f"It runs on {run.threads} of the {run.record.threads} threads it was given.")
    return facts


def _simulation_doubts(run: Run) -> list[str]:
    doubts = []
    for setup in run.table("callgrind_setup").rows[:1]:
        if reduced := setup.optional_text("reduced"):
            scale = setup.number("scale")
            doubts.append(f"The traffic was simulated with {reduced}, and scaled by {scale:.3g}.")
            if scale > FAR_SCALE:
                doubts.append(
                    "So small a problem may reuse less, which would overstate the caches' shares; "
                    "raise FRINGE_CALLGRIND_FLOPS to check."
                )
        if run.record.isa_used == "avx512":
            doubts.append("The traffic was simulated with the AVX2 loops.")
    return doubts


def _doubts(run: Run, roofs: list[_Roof], sync: Synchronisation) -> list[str]:
    doubts = [
        f"{roof.activity[0].upper()}{roof.activity[1:]} is above its roof, so the count or the "
        "roof is wrong."
        for roof in roofs
        if roof.share > ABOVE_ROOF_SHARE
    ]
    if (run.timing.spread or 0) > NOISY_SPREAD:
        doubts.append(f"The repetitions differ by {_whole(run.timing.spread)} of their median.")
    if (sync.preempted.value or 0) > NOTABLE_SHARE:
        doubts.append(
            f"Other jobs held the cores for {_whole(sync.preempted.value)} of the time, which "
            "lowers every rate and makes threads wait."
        )
    return doubts + _simulation_doubts(run)


def limiter_of(
    run: Run,
    levels: tuple[Level, ...],
    shares: tuple[Share, ...],
    sync: Synchronisation,
    assumed: Assumptions,
) -> Limiter:
    if by_phases := _by_phases(run, shares):
        return replace(by_phases, doubts=tuple(_doubts(run, [], sync)))
    roofs = _fma_roof(run) + _issue_roof(run, assumed)
    roofs += [roof for level in levels for roof in _level_roof(level)]
    roofs.sort(key=lambda roof: -roof.share)
    unknown = [
        level for level in levels if level.traffic.value is None or level.traffic.reason == AT_LEAST
    ]
    limiter = _by_synchronisation(run, sync, roofs) or _by_credible_roofs(
        run, roofs, levels, not unknown
    )
    others = [
        f"Also {roof}."
        for roof in roofs
        if str(roof) not in limiter.sentence and roof.share >= NOTABLE_SHARE
    ]
    doubts = _doubts(run, roofs, sync)
    if unknown:
        reason = unknown[0].traffic.reason.replace(AT_LEAST, why_no_traffic(run))
        doubts.append(f"No traffic is known for {', '.join(u.name for u in unknown)}: {reason}.")
    evidence = (*limiter.evidence, *others, *_context(run, limiter.kind))
    return replace(limiter, evidence=evidence, doubts=tuple(doubts))

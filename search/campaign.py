"""What a run does, in order: trials, each study's winner scored again, and the final models."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from ..models.base import SharedFit
from .borrowing import Borrowing
from .experiment import Experiment, Stage
from .jobs import FitJob, RetrainJob, TrialJob
from .journal import Journal, Record
from .schedule import Need, Order, Schedule
from .scoring import Scoring
from .seeds import derive_seed
from .space import Space
from .study import Study


class Orders:
    """Builds each kind of job from the experiment alone, so that any of them can be repeated outside a run."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.config = experiment.config
        self.spaces = experiment.spaces | experiment.baselines
        # Jobs carry the metrics themselves, so that a worker needs no plug-in of its own.
        self.trial_metrics = {name: experiment.metrics[name] for name in experiment.trial_metrics}

    def seed(self, *identity: object) -> int:
        return derive_seed(self.config.search.seed, *identity)

    def trial(self, asset: str, label: str, number: int, settings: dict[str, Any]) -> Order:
        space, search = self.spaces[label], self.config.search
        fitting, scored = self.experiment.problems(asset, "search")
        assert scored
        job = TrialJob(
            seed=self.seed(asset, label, number),
            spec=space.spec,
            settings=settings,
            epochs=search.epochs,
            fitting=fitting,
            scored=scored,
            noise_seed=self.seed(asset, label, "validation"),
            metrics=self.trial_metrics,
            objectives=search.objective,
            sign=self.experiment.signs[0],
            stops_early=bool(search.prune),
        )
        about = {"kind": "trial", "asset": asset, "model": label, "trial": number, "seed": job.seed}
        return Order(job, about | {"settings": settings}, self.needs(space, settings, asset, "search"))

    def retrain(self, asset: str, label: str, winner: Record | None, stage: Stage, repeat: int = 0) -> Order:
        """A winner, or a baseline if there is none. In the search's stage it is the winning trial again."""
        experiment, space = self.experiment, self.spaces[label]
        settings = space.defaults | (winner["settings"] if winner else {})
        fitting, scored = experiment.problems(asset, stage)
        final = stage != "search"
        metrics = experiment.metrics if final else self.trial_metrics
        levels, generate = self.config.risk.levels, final and repeat == 0
        job = RetrainJob(
            seed=winner["seed"] if winner and not final else self.seed(asset, label, "final", repeat),
            spec=space.spec,
            settings=settings,
            epochs=winner["best_epoch"] if winner else 0,
            fitting=fitting,
            scoring=Scoring(scored, experiment.task.loss, metrics, levels, final, generate) if scored else None,
            keep_weights=final,
        )
        about = {
            "kind": "final" if final else "validation",
            "asset": asset,
            "model": label,
            "trial": winner["trial"] if winner else None,
            "repeat": repeat,
            "seed": job.seed,
            "name": space.spec.name,
            "settings": settings,
            "trained_through": str(fitting.dates[-1].astype("datetime64[s]")).removesuffix("T00:00:00"),
        }
        return Order(job, about, self.needs(space, settings, asset, stage), urgent=False)

    def needs(self, space: Space, settings: dict[str, Any], asset: str, stage: Stage) -> dict[str, Need]:
        return {name: self.need(fit, asset, stage) for name, fit in space.spec.shared_fits(settings).items()}

    def need(self, fit: SharedFit, asset: str, stage: Stage) -> Need:
        experiment = self.experiment
        problems = experiment.pool(asset, stage) if fit.pooled else [experiment.problems(asset, stage)[0]]
        owner = "" if fit.pooled else asset
        content = repr((fit, stage, owner, [problem.fingerprint for problem in problems]))
        name = type(fit).__name__
        key = f"{name}-{hashlib.sha256(content.encode()).hexdigest()[:20]}"
        about = {
            "kind": "fit",
            "asset": owner,
            "model": name,
            "key": key,
            "stage": stage,
            "settings": vars(fit),
        }
        # The seed leaves out the values, whose last bits change with the prices' unit.
        seed = self.seed(repr(fit), stage, owner, [len(problem.dates) for problem in problems])
        return Need(FitJob(seed, fit, problems), about)


class Campaign:
    """Keeps the schedule supplied with all that the journal lacks."""

    def __init__(self, experiment: Experiment, journal: Journal, schedule: Schedule) -> None:
        self.experiment, self.journal, self.schedule = experiment, journal, schedule
        self.orders = Orders(experiment)
        finished = defaultdict(list)
        for record in journal.of_kind("trial"):
            finished[record["asset"], record["model"]].append(record)
        search, signs = experiment.config.search, experiment.signs
        self.studies = [
            Study(asset, label, space, search, signs, experiment.budget(label), finished[asset, label])
            for asset in experiment.assets
            for label, space in experiment.spaces.items()
        ]
        self.borrowing = Borrowing(experiment, {(study.asset, study.label): study for study in self.studies})
        self.waiting: dict[Study, None] = {}  # a set that keeps its order

    @property
    def retraining_count(self) -> int:
        experiment = self.experiment
        return len(self.studies) * (1 + experiment.config.final.seeds) + 2 * len(experiment.assets) * len(
            experiment.baselines
        )

    def start(self) -> None:
        for study in self.studies:
            self.continue_study(study)
        for asset in self.experiment.assets:
            for name in self.experiment.baselines:
                self.retrain(asset, name, None)

    def widen(self, studies: Iterable[Study] | None = None) -> None:
        """Put new slots to work, or studies that have waited."""
        for study in self.studies if studies is None else studies:
            if study.unasked:
                self.continue_study(study)

    def continue_study(self, study: Study) -> None:
        search, slots = self.experiment.config.search, self.schedule.slots
        # With one trial in flight a study repeats exactly. Trials that learn nothing from others always do.
        independent = search.method != "optuna" and not search.prune
        width = slots if independent else math.ceil(slots / self.studies_sharing(slots))
        while study.unasked and len(study.running) < width:
            # A search with slots to spare does not repeat exactly in any case, so it borrows what there is.
            if len(self.studies) >= slots and self.borrowing.must_wait(study):
                self.waiting[study] = None
                return
            number, settings = study.ask(self.borrowing.leads(study))
            order = self.orders.trial(study.asset, study.label, number, settings)
            order.on_end = partial(self.end_trial, study)
            order.should_stop = lambda record: study.bar().is_missed_by(record)
            order.bar = study.bar()
            self.schedule.submit(order)
        if not study.running and (winner := study.winner()):
            self.retrain(study.asset, study.label, winner)

    def studies_sharing(self, slots: int) -> int:
        """Where studies already run several trials at once, they also take over the slots of those that end."""
        if len(self.studies) >= slots:
            return len(self.studies)
        return max(1, sum(1 for study in self.studies if study.unasked))

    def end_trial(self, study: Study, record: Record) -> None:
        study.tell(record)
        self.continue_study(study)
        if record["trial"] < self.borrowing.scouts or not study.unasked:
            released, self.waiting = self.waiting, {}
            self.widen(released)
        if not study.unasked and len(self.studies) < self.schedule.slots:
            self.widen()

    def retrain(self, asset: str, label: str, winner: Record | None) -> None:
        repeats = range(self.experiment.config.final.seeds if winner else 1)
        wanted: list[tuple[Stage, int, Record | None]] = [
            ("search", 0, self.journal.find("validation", asset, label, label)),
            *(("final", repeat, self.journal.find("final", asset, label, repeat)) for repeat in repeats),
        ]
        for stage, repeat, stored in wanted:
            if not stored or stored["trial"] != (winner["trial"] if winner else None):
                self.schedule.submit(self.orders.retrain(asset, label, winner, stage, repeat))

"""Measure versions on one labelled dataset, and compare each with the first."""

from app.comparisons.schemas import Difference, Evaluated, EvaluateRequest, Evaluation
from app.datasets import contents
from app.datasets import service as datasets
from app.datasets.examples import load_labelled, naming
from app.datasets.tables import DatasetRecord
from app.errors import InvalidError, NotFoundError
from app.jobs import service as jobs
from app.jobs.tables import JobRecord, StepRecord
from app.jobs.tasks import Report, Save
from app.registry import records
from app.registry import service as registry
from app.registry.references import Reference
from app.registry.tables import VersionRecord
from app.runtime.offload import Context
from app.storage.database import Sessions
from core.errors import unknown
from core.evaluation import comparison
from core.evaluation.held_out import HeldOut
from core.evaluation.metrics import measure
from core.insights import overlap
from core.models.model import Model
from core.tables.raw import RawTable
from core.training.evidence import small_class_warning
from core.training.labelled import LabelledRows

KIND = "evaluate"

_NAMES = {"roc_auc": "ROC AUC", "macro_f1": "macro F1"}


def plan(context: Context, request: EvaluateRequest) -> jobs.Plan:
    """The versions are those that the references mean now."""
    with context.sessions() as db:
        versions = [registry.find(db, Reference.parse(each)) for each in request.models]
        dataset = datasets.find(db, request.dataset)
    if len({each.id for each in versions}) < len(versions):
        raise InvalidError("Two of the models are the same version. List each once.")
    rows = _rows(context.sessions, request, dataset, versions[0])
    with naming(dataset):
        for version in versions:
            rows.supervision(version.classes)
            rows.raw.select([each["name"] for each in version.features])
    return jobs.Plan(KIND, jobs.Inputs([dataset.id], [each.id for each in versions]))


def finish(sessions: Sessions, job: JobRecord, parts: list[StepRecord], report: Report) -> Save:
    with sessions() as db:
        versions = [registry.find_by_id(db, each) for each in job.inputs["versions"]]
        dataset = datasets.find(db, job.inputs["datasets"][0])
    rows = _rows(sessions, EvaluateRequest.model_validate(job.request), dataset, versions[0])
    found, answers = Evaluation(dataset=dataset.id, items=[], differences=[], warnings=[]), list[HeldOut]()
    for done, version in enumerate(versions):
        report("measuring", done, len(versions))
        model = records.load(sessions, Reference(version.model, version.version, None))[1]
        with naming(dataset):
            answers.append(rows.held_out(model))
        metrics = measure(answers[-1], model.classes)
        found.items.append(Evaluated(model=version.model, version=version.version, metrics=metrics))
        warnings = _overlap(sessions, version, model, rows.raw) + small_class_warning(metrics)
        found.warnings += [f"{_ref(version)}: {each}" for each in warnings]
        if done:
            found.differences += [
                _in_words(each, version, versions[0])
                for each in comparison.differences(answers[0], answers[-1])
            ]
    result = found.model_dump(mode="json")
    return lambda _: result


def _rows(
    sessions: Sessions, request: EvaluateRequest, dataset: DatasetRecord, first: VersionRecord
) -> LabelledRows:
    names = [each["name"] for each in dataset.columns]
    for name in (request.target, request.group, request.weight):
        if name is not None and name not in names:
            raise InvalidError(unknown("column", name, names))
    trained = first.dataset["target"]
    target = request.target or (trained if trained in names else dataset.target) or trained
    group, weight = (getattr(request, each) or first.validation.get(each) for each in ("group", "weight"))
    return load_labelled(sessions, dataset, target, group, weight)


def _overlap(sessions: Sessions, version: VersionRecord, model: Model, raw: RawTable) -> list[str]:
    if not len(trained_on := records.fingerprints_of(sessions, version)):
        try:
            with sessions() as db:
                source = datasets.find(db, version.dataset["id"])
            trained_on = overlap.fingerprints(model.encoder, contents.load(sessions, source))
        except NotFoundError:
            return ["Its training data is not on this server, so the dataset may repeat some of it."]
    return overlap.warning(trained_on, model.encoder, raw)


def _in_words(found: comparison.Difference, version: VersionRecord, first: VersionRecord) -> Difference:
    name, (low, high) = _NAMES.get(found.metric, found.metric.replace("_", " ")), found.interval
    figures = f"{found.difference:+.4f}, from {low:+.4f} to {high:+.4f}"
    new, old, word = _ref(version), _ref(first), "better" if found.is_gain else "worse"
    verdict = (
        f"{new} is {word} than {old} in {name}, and the difference is real: {figures}."
        if found.is_real
        else f"These rows cannot tell {new} from {old} in {name}. The difference may be chance: {figures}."
    )
    return Difference(
        model=version.model,
        version=version.version,
        against=old,
        is_real=found.is_real,
        verdict=verdict,
        **vars(found),
    )


def _ref(version: VersionRecord) -> str:
    return f"{version.model}:{version.version}"

"""The options shared by the commands that run a study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from intervalbench.cli.option_groups import OptionGroup, names

if TYPE_CHECKING:
    from intervalbench.study.spec import StudySpec


def _size(text: str, **settings: Any) -> Any:
    return Option(help=text, rich_help_panel="Study", **settings)


def _compute(text: str, **settings: Any) -> Any:
    return Option(help=text, rich_help_panel="Computing", **settings)


StoreOption = Annotated[
    str, Option(help="Where results go: a folder, or a URI such as s3://bucket/x.", metavar="DIR")
]

Models = Annotated[
    str | None, _size("Models to run; with a study file, only these of its own.", metavar="A,B")
]
Trials = Annotated[
    int | None, _size("Tune each model that has a search space. 0: none.", min=0, max=10_000)
]
Replicates = Annotated[int | None, _size("Run at most this many splits of each data set.", min=1)]
Seed = Annotated[int | None, _size("Seeds the splits, the searches and the fits. Default: 0.")]
Timeout = Annotated[
    float | None, _size("The longest that one fit may take. Default: 3600.", metavar="SECONDS")
]

Workers = Annotated[int | None, _compute("CPU cores to use. Default: all of them.", min=1)]
GpusPerTrial = Annotated[
    float | None,
    _compute(
        "Run neural fits on GPUs only, in workers with this share of one. 0: use no GPU. "
        "Default: CPUs and GPUs share the work."
    ),
]
ClusterAddress = Annotated[
    str | None, _compute("A running Ray cluster: HOST:6379, or auto.", metavar="ADDRESS")
]
JobServer = Annotated[
    str, Option(help="The cluster's job server, such as http://127.0.0.1:8265.", metavar="URL")
]


@dataclass(frozen=True)
class StudyOptions(OptionGroup):
    models: Models = None
    trials: Trials = None
    replicates: Replicates = None
    seed: Seed = None
    timeout: Timeout = None
    workers: Workers = None
    gpus_per_trial: GpusPerTrial = None

    def applied_to(self, spec: StudySpec) -> StudySpec:
        from intervalbench.study.study_file import amended

        return amended(
            spec,
            models=names(self.models),
            replicates=self.replicates,
            seed=self.seed,
            timeout=self.timeout,
            gpus_per_trial=self.gpus_per_trial,
        )

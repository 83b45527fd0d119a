"""From a table to a cohort, given what each column is for."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, PrivateAttr

from intervalbench.arrays import Integers, Outcomes
from intervalbench.data import landmarks, limits
from intervalbench.data.codes import missing_code_faults, refuse_to_erase_real_values
from intervalbench.data.cohort import Cohort
from intervalbench.data.death_columns import DEATH_IS_CENSORING
from intervalbench.data.event_status import Condition, split_condition
from intervalbench.data.identifiers import copied_rows, named_like_id
from intervalbench.data.onset_columns import onset_columns
from intervalbench.data.outcome_columns import read_outcomes, with_surv
from intervalbench.data.outcomes import deaths_as_events, records_death
from intervalbench.data.screening import Columns, Finding, as_numbers, screen
from intervalbench.data.settings import OneOrMore, Settings
from intervalbench.data.tables import Table, missing_codes
from intervalbench.data.tables.dates import DateOrder
from intervalbench.data.tables.spelling import name_key
from intervalbench.data.terms import with_terms
from intervalbench.data.weight_columns import read_weights, refuse_unnamed_weights
from intervalbench.data.weights import WeightKind
from intervalbench.errors import InputError

__all__ = ["Roles", "read_outcomes", "read_predictors", "screened_predictors", "to_cohort"]

STATUS_ROLES = ("event", "died")
"""The keys that name a column and may add some of its values, as in ``status=2,3``."""
COLUMN_ROLES = (
    "left",
    "right",
    "entry",
    "end",
    *STATUS_ROLES,
    "origin",
    "surv",
    "group",
    "weights",
)
"""The keys that each name one column, which is then not a predictor."""
OUTCOME_KEYS = (*COLUMN_ROLES, "current_status", "no_event", "date_order")
"""The keys that say how to read the outcome and the person. A saved model remembers them."""
COLUMNS_HASHED = 200
"""In a wider table, rows are compared for copies in this many evenly spaced columns."""
MANY_COPIES = 0.1
"""If this share of the rows are copies, they would also make a fit look more certain than it is."""
MissingCodes = Annotated[OneOrMore[str], BeforeValidator(missing_codes.entries_from_mapping)]


class Roles(Settings):
    """What a table's columns are for. Every column that is not named here is a predictor.

    Parameters
    ----------
    left, right : str, default=None
        The last time seen without the event, and the first time seen with it. With ``event``,
        either alone is a column of exact event or censoring times.
    event : str or dict, default=None
        A status column, such as ``"status"``. Add the values that mean the event unless the codes
        are 0/1, 1/2 or words such as no/yes: ``"status=2,3"`` or ``{"status": [2, 3]}``.
    current_status : bool, default=False
        With one time and ``event``: the time is that of a single examination, so an event came at
        some unknown time before it.
    surv : str, default=None
        An R Surv column that is the outcome. A table's only one needs no name.
    entry : str, default=None
        Delayed-entry times.
    end : str, default=None
        To allow for death: the time of death or, for the living, of the last news.
    died : str or dict, default=None
        The column that says who died at ``end``. Add the values that mean death unless they are
        0/1 or words such as no/yes and alive/dead: ``"status=3"``. A column of times of death that
        is blank for the living needs no ``end``.
    origin : str, default=None
        The column that times are counted from. If it holds dates, times are in years.
    date_order : {"dmy", "mdy"}, default=None
        How to read 03/04/2010, if no date in the table settles it.
    no_event : str or list of str, default=[]
        Codes in the right column, or among the times of death, that mean "no event".
    group : str, default=None
        The person, whose rows stay on one side of every split.
    weights : str, default=None
        A column of counts or of sampling weights.
    weights_are : {"counts", "sampling"}, default=None
        Which they are. By default the column's name and values decide, and a note says how.
    splines : list of str, default=[]
        Numeric predictors to which the linear models give a restricted cubic spline.
    strata : str, default=None
        A predictor for each of whose levels Cox-I fits a separate baseline.
    predictors : list of str, default=None
        The only predictors, in place of all the other columns.
    drop : list of str, default=[]
        Columns that are not predictors.
    keep : list of str, default=[]
        Columns to accept although they look like an identifier or an outcome, or hold a code.
    categorical : list of str, default=[]
        Columns whose numbers are category codes.
    missing : list of str or dict, default=[]
        Codes that mean "not recorded". ``"-9"`` holds in every predictor, ``"smoke=8,9"`` or
        ``{"smoke": [8, 9]}`` holds in one, and ``"education!=9"`` exempts one.
    sheet : str, default=None
        The Excel sheet or R object, if the file has several.

    Examples
    --------
    >>> Roles(left="time", event={"status": [2, 3]}).named()
    ['time', 'status']
    """

    left: str | None = None
    right: str | None = None
    event: Condition | None = None
    current_status: bool = False
    surv: str | None = None
    entry: str | None = None
    end: str | None = None
    died: Condition | None = None
    origin: str | None = None
    date_order: DateOrder | None = None
    no_event: OneOrMore[str] = Field(default=[])
    group: str | None = None
    weights: str | None = None
    weights_are: WeightKind | None = None
    splines: OneOrMore[str] = Field(default=[])
    strata: str | None = None
    predictors: OneOrMore[str] | None = None
    drop: OneOrMore[str] = Field(default=[])
    keep: OneOrMore[str] = Field(default=[])
    categorical: OneOrMore[str] = Field(default=[])
    missing: MissingCodes = Field(default=[])
    sheet: str | None = None
    _needed: frozenset[str] | None = PrivateAttr(default=None)

    def named(self) -> list[str]:
        """The columns that have a role."""
        return list(self._role_columns().values())

    def names_outcome(self) -> bool:
        """Whether the outcome's columns are named."""
        return bool(self.left or self.right or self.surv)

    def outcome_keys(self) -> dict[str, Any]:
        """The keys that were given for the outcome and the person, with their values."""
        return {key: value for key in OUTCOME_KEYS if (value := getattr(self, key))}

    def renamed(self, theirs: Callable[[str], str | None]) -> Self:
        """The same roles for a table in which ``theirs`` gives each column's name, or None."""
        names = {role: theirs(name) for role, name in self._role_columns().items()}
        for role in STATUS_ROLES:
            if names.get(role) and (values := split_condition(getattr(self, role))[1]):
                names[role] = f"{names[role]}={','.join(values)}"
        missing = missing_codes.renamed(self.missing, theirs)
        return self.model_copy(update=names | {"missing": missing})

    def needing(self, columns: Iterable[str] | None) -> Self:
        """The same roles for models that use only these ``columns``, or all of them if None.

        A fault in any other column then leaves that column out, and does not stop the run.
        """
        roles = self.model_copy()
        roles._needed = None if columns is None else frozenset(map(name_key, columns))
        return roles

    def needs(self, column: str) -> bool:
        """Whether some model will use this column, if it is a predictor."""
        return self._needed is None or self.lists(column)

    def lists(self, column: str) -> bool:
        """Whether some model asks for this column by name."""
        return name_key(column) in (self._needed or ())

    def _role_columns(self) -> dict[str, str]:
        names = {role: name for role in COLUMN_ROLES if (name := getattr(self, role))}
        return names | {k: split_condition(names[k])[0] for k in STATUS_ROLES if k in names}


def to_cohort(table: Table, roles: Roles, reserved: Iterable[str] = ()) -> Cohort:
    """Read every row's outcome, predictors and person.

    Parameters
    ----------
    table : Table
        From `intervalbench.data.tables.read_table`. Its ``notes`` are extended with the
        reason for each column that was left out.
    roles : Roles
        What the columns are for.
    reserved : iterable of str, default=()
        Columns that have a job elsewhere, such as joining genotypes, and are not predictors.

    Returns
    -------
    cohort : Cohort
        It has one row for each row of the table, including any that have no follow-up.

    Examples
    --------
    >>> from intervalbench.data.tables import read_table
    >>> table = read_table(pd.DataFrame({"t": [2, 5], "ill": ["yes", "no"], "age": [71, 64]}))
    >>> to_cohort(table, Roles(left="t", event="ill")).y["right"].tolist()
    [2.0, inf]
    >>> table.notes[0]
    "In column 'ill', yes is the event and no is censoring."
    """
    roles = landmarks.with_landmark_roles(table, roles)
    for name in missing_codes.named_columns(roles.missing):
        table.name(name)  # This refuses a misspelt name, whose codes would count as values.
    y = read_outcomes(table, roles)
    if roles.strata:
        if "," in roles.strata and not table.find(roles.strata):
            raise InputError(
                f"`strata` (--strata) takes one column, not '{roles.strata}'. To stratify by "
                "several, join them into one column."
            )
        # The strata may look like identifiers, and are needed whichever predictors are named.
        lists = [
            key for key in ("keep", "categorical", "predictors") if getattr(roles, key) is not None
        ]
        roles = roles.model_copy(
            update={key: [*getattr(roles, key), roles.strata] for key in lists}
        )
    X, person = _screened(table, roles, y, reserved)
    person = _copies(table, X, y) if person is None else person
    if roles.weights is None:
        refuse_unnamed_weights(X, y, set(map(table.name, [*roles.keep, *(roles.predictors or ())])))
    y = read_weights(table, roles.weights, roles.weights_are, y, X)
    times, record = landmarks.read_landmarks(table), landmarks.recorded_preparation(table)
    cohort = Cohort(X, y, person, landmarks=times, prepared_with=record)
    return with_terms(cohort, table, roles.splines, roles.strata)


def screened_predictors(
    table: Table, roles: Roles, y: Outcomes | None, reserved: Iterable[str] = ()
) -> pd.DataFrame:
    """The predictors, less those that identify a person or give away the outcome ``y``."""
    return _screened(table, landmarks.with_landmark_roles(table, roles), y, reserved)[0]


def _screened(
    table: Table, roles: Roles, y: Outcomes | None, reserved: Iterable[str]
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """The predictors, and each row's person if some column names them."""
    roles = roles if y is None else with_surv(table, roles)
    kept = {table.name(name) for name in (*roles.keep, *(roles.predictors or ()))}
    taken = {table.name(name) for name in (*roles.named(), *roles.drop, *reserved)}
    taken |= {name for parts in table.surv.values() for name in parts.values()} - kept
    # An origin such as the age at baseline may be asked for as a predictor too.
    taken -= kept & {table.name(roles.origin)} if roles.origin else set()
    offered = table.columns if roles.predictors is None else map(table.name, roles.predictors)
    names = [name for name in dict.fromkeys(offered) if name not in taken]
    limits.require_within(len(table) * len(names), limits.CELLS, f"cells in {table.source}")

    columns, categorical = {}, set(map(table.name, roles.categorical))
    for name in names:
        try:
            read = table.labels if name in categorical else table.values
            columns[name] = read(name, roles.missing)
        except InputError:
            if roles.needs(name):
                raise
    computed = []
    if roles.group and landmarks.is_landmark_table(table):
        rows = landmarks.one_row_each(table.id_keys(roles.group), y)
        sample = {k: values[rows] for k, values in columns.items() if k != landmarks.LANDMARK}
        found = _findings(sample, None if y is None else y[rows], len(rows), kept)
        computed = [k for k in columns if k == landmarks.LANDMARK] + landmarks.slope_columns(
            columns
        )
    else:
        found = _findings(columns, y, len(table), kept)
    if y is not None and not records_death(y) and any(each.of_death for each in found.values()):
        table.notes.append(DEATH_IS_CENSORING)
    person = _act_on(found, table, roles, columns)

    columns = {name: values for name, values in columns.items() if name not in found}
    if roles.missing:
        with_blanks = [name for name, values in columns.items() if pd.isna(values).any()]
        refuse_to_erase_real_values(table, with_blanks, roles.missing, roles.needs)
    numbers = _numbers(columns, len(table))
    for name, fault in missing_code_faults(table, numbers, [*roles.keep, *computed]):
        if roles.needs(name):
            raise fault
        columns.pop(name, None)
    return _with_labels(numbers, columns), person


def _findings(
    columns: Columns, y: Outcomes | None, rows: int, kept: Collection[str]
) -> dict[str, Finding]:
    """Why each column that isn't ``kept`` should be left out, judged from independent rows."""
    found = screen({name: values for name, values in columns.items() if name not in kept}, y)
    if y is None:
        return found
    numbers = _numbers(columns, rows)
    times = onset_columns(numbers, y["left"], y["right"], y["entry"], {})
    if records_death(y):
        deaths = deaths_as_events(y)
        times |= onset_columns(numbers, y["end"], deaths["right"], y["entry"], {}, "death")
    return {name: Finding(why) for name, why in times.items() if name not in kept} | found


def _act_on(
    found: Mapping[str, Finding], table: Table, roles: Roles, columns: Columns
) -> np.ndarray | None:
    """Note each finding, or stop if it needs the user's decision. Returns each row's person."""
    person = None if roles.group is None else table.id_keys(roles.group).to_numpy()
    # If a person's rows repeat, their measurements look like ids too. The true id has most values.
    ids = [name for name in found if found[name].role == "group" and person is None]
    best = max(ids, key=lambda k: (named_like_id(k), len(pd.unique(columns[k]))), default=None)
    for name, (reason, role, _) in found.items():
        if roles.needs(name) and (name == best or role == "entry"):
            advice = {
                "group": "and its values repeat. If it names the person, keep their rows together",
                "entry": "since it is never past the left end. If people entered then, name it",
            }[str(role)]
            raise InputError(
                f"Column '{name}' {reason}, {advice} with `{role}: {name}` (--{role} {name}). "
                f"If not, use `drop: {name}` (--drop {name}) or `keep: {name}` (--keep {name})."
            )
        if name == best:
            table.notes.append(f"Rows with the same '{name}' stay on one side of every split.")
            codes = pd.factorize(columns[name])[0]
            person = np.where(codes < 0, -1 - np.arange(len(codes)), codes).astype(str)
        elif roles.lists(name):
            raise InputError(
                f"Column '{name}' {reason}, so it can't be among a model's `columns`. To use it "
                f"all the same, add `keep: {name}` (--keep {name})."
            )
        elif roles.needs(name):
            table.notes.append(
                f"Column '{name}' {reason}, and is left out (`keep` overrides this)."
            )
    return person


def _copies(table: Table, X: pd.DataFrame, y: Outcomes) -> np.ndarray | None:
    """Groups that keep each row with its copies, if there are more copies than chance explains."""
    some = X.iloc[:, :: 1 + X.shape[1] // COLUMNS_HASHED]
    columns = [
        as_numbers(v.array if v.dtype == "category" else v.to_numpy()) for _, v in some.items()
    ]
    codes: Integers | None = copied_rows(columns, y)
    if codes is None:
        return None
    copies = pd.Index(codes).duplicated()
    facts = (
        f"{table.name_row(int(copies.argmax()))} repeats an earlier row in its outcome and every "
        f"predictor. {copies.sum():,} of {len(copies):,} rows do so"
    )
    if copies.mean() >= MANY_COPIES:
        raise InputError(
            f"{facts}, far more than chance explains. Delete the copies or, if they belong there, "
            "give a column that names the person with `group` (--group)."
        )
    table.notes.append(f"{facts}, and each stays with its original in every split.")
    return codes.astype(str)


def read_predictors(
    table: Table,
    names: Sequence[str],
    missing: Collection[str] = (),
    levels: Mapping[str, Sequence[str]] | None = None,
) -> pd.DataFrame:
    """These columns, under these names: categories if they are in ``levels``, else numbers."""
    known = {table.name(name): each for name, each in (levels or {}).items()}
    columns = {
        name: table.labels(name, missing, known[table.name(name)])
        if table.name(name) in known
        else table.numbers(name, missing, predictor=True)
        for name in names
    }
    return _with_labels(table.finite(_numbers(columns, len(table))), columns)


def _numbers(columns: Columns, rows: int) -> pd.DataFrame:
    """The numeric columns in one block, which makes every later step on a wide frame quick."""
    numbers = {name: each for name, each in columns.items() if isinstance(each, np.ndarray)}
    block = np.array(list(numbers.values())).reshape(len(numbers), rows)
    return pd.DataFrame(block.T, columns=list(numbers), copy=False)


def _with_labels(numbers: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    labels = {name: each for name, each in columns.items() if isinstance(each, pd.Categorical)}
    if not labels:
        return numbers if numbers.shape[1] == len(columns) else numbers[list(columns)]
    return pd.concat([numbers, pd.DataFrame(labels, copy=False)], axis=1)[list(columns)]

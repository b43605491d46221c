"""Which of a table's columns are the text, the id and the label."""

from collections.abc import Collection

from moodwire.errors import UsageError
from moodwire.posts import fold
from moodwire.producer.files.names import ID, LABEL, NEEDED_LABEL, TEXT, Role, is_own_output, listed
from moodwire.producer.reading import Reading


class Layout:
    """A role is settled by the first names that can fill it: a table's header, or the keys of some record."""

    def __init__(self, reading: Reading) -> None:
        options = reading.options
        self._reading = reading
        self.label_role = NEEDED_LABEL if options.labelled else LABEL
        self._open = {TEXT: options.text_column, ID: options.id_column, self.label_role: options.label_column}
        self.taken: dict[str, str] = {}
        """Column names by role: `text`, `id` and `label`."""

    def can_learn(self, names: Collection[str]) -> bool:
        return any(self._candidates(role, names) for role in self._open)

    def learn(self, names: Collection[str]) -> None:
        for role in list(self._open):
            if found := self._candidates(role, names):
                self._settle(role, found)
                del self._open[role]

    def require(self, names: Collection[str]) -> None:
        """Raises for a column that is needed or was asked for, and has not turned up."""
        for role, given in self._open.items():
            if given is not None or self._is_needed(role):
                missing = f"{role.noun} column" if given is None else f"column {given!r}"
                aside = " moodwire's own predictions are not known labels." if self._is_barred(role, names) else ""
                raise UsageError(
                    f"{self._reading.name} has no {missing}.{aside} Its columns are {listed(names)}. "
                    f"Name the right one with --{role.noun}-column."
                )

    def _candidates(self, role: Role, names: Collection[str]) -> list[str]:
        given = self._open[role]
        if given is None:
            spoken_for = {*self.taken.values(), *self._open.values()}
            free = [name for name in names if name not in spoken_for]
        else:
            free = list(names)
        if self._is_barred(role, names):
            free = [name for name in free if fold(name) not in ("label", "inputlabel")]
        return role.candidates(free, given)

    def _settle(self, role: Role, found: list[str]) -> None:
        choice = f"could have its {role.noun} in any of {listed(found)}. Choose one with --{role.noun}-column"
        if len(found) == 1:
            self.taken[role.noun] = found[0]
        elif self._is_needed(role) or self._open[role] is not None:
            raise UsageError(f"{self._reading.name} {choice}.")
        else:
            self._reading.note(f"it {choice}")

    def _is_needed(self, role: Role) -> bool:
        return role in (TEXT, NEEDED_LABEL)

    def _is_barred(self, role: Role, names: Collection[str]) -> bool:
        return role is self.label_role and is_own_output(names)

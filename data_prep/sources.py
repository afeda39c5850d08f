"""The only way from a recipe's paths to audio, so that no reader can bypass a withdrawal of consent."""

from collections.abc import Iterable
from pathlib import Path

from ..core.audio import audio_seconds, find_media
from ..core.errors import UserError
from ..core.tables import MissingColumns
from ..recipes.schema import Data, Recipe
from .cached_audio import record_speakers
from .clip import Clip
from .consent import Withdrawal
from .layouts import NoCorpus
from .markup import lift_markup
from .problems import Problem, Rows, place_of
from .readers import MIN_SECONDS, read_corpus
from .speakers import unify_speakers

# Their text is not used, so they need have none.
UNLABELLED_KEYS = ("pretrain.audio", "train.replay", "distill.audio", "draft.audio")


class Sources:
    """Reads each of a recipe's corpora once, and removes markup and the speakers who withdrew. It checks no audio.

    With `strict`, each of those speakers must be in one of the corpora.
    """

    def __init__(self, recipe: Recipe, *, strict: bool = True) -> None:
        self._recipe, self._strict = recipe, strict
        self._withdrawal = Withdrawal(recipe.data.exclude_speakers)
        self._rows: dict[tuple[str, str], Rows] = {}
        self._spellings: dict[str, str] = {}

    def read(self, key: str, path: str) -> Rows:
        """Return the rows at one of the paths that a recipe's key names. Where text is used, no draft is among them."""
        rows = self._all(key, path)
        if key in UNLABELLED_KEYS or not (drafts := self.unchecked(key, path)):
            return rows
        message = f"{len(drafts)} row(s) have checked=no, so they are only trained on, and only if the model was sure"
        problem = Problem(drafts[0].origin, "unchecked", message)
        return Rows([clip for clip in rows.clips if not clip.is_unchecked], [*rows.problems, problem], rows.removals)

    def unchecked(self, key: str, path: str) -> list[Clip]:
        """Return the drafts at a path that nobody has checked."""
        return [clip for clip in self._all(key, path).clips if clip.is_unchecked]

    def _all(self, key: str, path: str) -> Rows:
        if (key, path) not in self._rows:
            # One corpus may name the speaker of a recording that another holds under no name.
            everywhere = self._withdrawal.names and self._strict
            self._read_all([(key, path), *(self._recipe.corpora() if everywhere else ())])
        if self._strict:
            self._withdrawal.refuse_unknown()
        return self._rows[key, path]

    def _read_all(self, places: Iterable[tuple[str, str]]) -> None:
        withdrawal = self._withdrawal
        try:
            for place in places:
                if place not in self._rows:
                    self._rows[place] = self._read(*place)
        finally:  # what was extracted before an error must not stay either
            self._rows = {place: self._permitted(rows) for place, rows in self._rows.items()}
            withdrawal.erase(clip for rows in self._rows.values() for clip in rows.clips)

    def _permitted(self, rows: Rows) -> Rows:
        """Drop the withdrawn speakers' clips, and the record of what was removed from their transcripts."""
        clips = self._withdrawal.permitted(rows.clips)
        if len(clips) == len(rows.clips):
            return rows
        origins, long = {clip.origin for clip in clips}, {place_of(c.origin)["file"] for c in clips if c.is_long}
        removals = [one for one in rows.removals if one.origin in origins or place_of(one.origin)["file"] in long]
        return Rows(clips, rows.problems, removals)

    def _read(self, key: str, path: str) -> Rows:
        data = self._recipe.data if key == "data.path" else Data()  # the other settings describe data.path alone
        columns = {str(name): header for name, header in data.columns.items()}
        try:
            if key in UNLABELLED_KEYS:
                rows = self._read_unlabelled(path)
            else:
                rows = read_corpus(path, columns, is_withdrawn=self._withdrawal.names_one)
        except UserError as error:
            raise UserError(f"{key}: {error}") from None
        if not (rows.clips or rows.problems or self._withdrawal.names):
            raise UserError(f"{key}: {path} has no rows.")
        known = list(self._withdrawal.names.values())
        lifted = lift_markup(rows.clips, data.speaker_labels, annotations=data.annotations == "drop", known=known)
        clips = unify_speakers(lifted.clips, self._spellings)
        for named in (rows.clips, clips):  # a row of markup alone has no clip by now, and labels were not lifted before
            record_speakers(named)
            self._withdrawal.learn(named)
        return Rows(clips, rows.problems + lifted.problems, rows.removals + lifted.removals)

    def _read_unlabelled(self, path: str) -> Rows:
        """Read a corpus, a table of recordings without text, or a folder of recordings alone."""
        for needs_text in (True, False):
            try:
                rows = read_corpus(path, is_withdrawn=self._withdrawal.names_one, needs_text=needs_text)
            except NoCorpus:
                continue
            except MissingColumns:
                if needs_text:
                    continue
                raise  # it may say who speaks
            alone = [problem for problem in rows.problems if problem.kind == "no transcript" and not problem.broken]
            more = _recordings([Path(problem.origin) for problem in alone], Path(path))
            problems = [problem for problem in rows.problems if problem.kind != "no transcript" or problem.broken]
            return Rows(rows.clips + more.clips, problems + more.problems, rows.removals)
        return _recordings(find_media(Path(path)), Path(path))


def _recordings(files: Iterable[Path], folder: Path) -> Rows:
    rows = Rows([], [], [])
    for file in files:
        name = file.relative_to(folder).as_posix() if folder.is_dir() else file.name
        try:
            if (seconds := audio_seconds(file)) >= MIN_SECONDS:
                rows.clips.append(Clip(file, "", end=seconds, recording=name, named_by_file=True, origin=str(file)))
        except UserError as error:
            rows.problems.append(Problem(str(file), "unreadable audio", str(error), broken=True))
    return rows

"""Text from a stream of predicted letters."""

HOLD = 0.4  # seconds that a letter must stay
GRACE = 0.15  # seconds for which other answers are taken for flicker
SURE = 0.5


class Speller:
    """Types a letter once when it is held steady. `spa` is a space, and `del` takes back the last."""

    def __init__(self) -> None:
        self._typed: list[str] = []
        self._held: str | None = None
        self._since = self._last_seen = 0.0
        self._lead = 0  # of the held letter's frames over all others
        self._done = False

    @property
    def text(self) -> str:
        return "".join(self._typed)

    def add(self, label: str | None, confidence: float, seconds: float) -> None:
        letter = label if confidence >= SURE else None
        if letter != self._held:
            if self._held is not None and seconds - self._last_seen < GRACE:
                self._lead -= 1
                return
            self._held, self._since, self._lead, self._done = letter, seconds, 0, False
        self._last_seen = seconds
        self._lead += 1
        if letter is None or self._done or seconds - self._since < HOLD or self._lead <= 1:
            return
        self._done = True
        if letter.lower() in ("del", "delete"):
            del self._typed[-1:]
        else:
            self._typed.append(" " if letter.lower() in ("spa", "space") else letter)

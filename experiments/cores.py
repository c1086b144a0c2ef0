"""The search command on two cores against one, as whole processes. About 5 minutes."""

import tempfile

from common import ALL_CS, header, row, search_command, warm_up

if __name__ == "__main__":
    warm_up()
    header("Space", "One core (s)", "Two cores (s)", "Speed-up", "Same result")
    for space in ("full", "srilm"):
        runs = []
        for jobs in (1, 2):
            with tempfile.TemporaryDirectory() as folder:
                runs.append(search_command(ALL_CS[:2], folder, "--space", space, "--jobs", jobs))
        (first, one, _), (second, two, _) = runs
        row(space, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}", first["best"] == second["best"])

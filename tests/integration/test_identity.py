"""A post counts once however it comes, and different posts never count as one."""

import pytest


def shop(folder, name, with_ids=True, author=None):
    """A hundred reviews of one day in stock phrases. Every fourth is the same in any shop."""
    rows = [
        [str(number)] * with_ids
        + ["Great service" if number % 4 == 0 else f"Fine in {name}", "2026-03-01"]
        + ([f"{author}{number}"] if author else [])
        for number in range(1, 101)
    ]
    header = ["id"] * with_ids + ["text", "date"] + (["author"] if author else [])
    (folder / name).write_text("".join(",".join(row) + "\n" for row in [header, *rows]))
    return name


def reported(cli, *source):
    return cli.json("report", *source)["posts"]


@pytest.mark.parametrize("form", [[], ["--plain"]])
def test_row_numbers_stay_no_ids_in_results_exports_and_recordings(cli, tmp_path, form):
    cli("push", *form, shop(tmp_path, "north.csv", with_ids=False), shop(tmp_path, "south.csv", with_ids=False))
    cli("worker", "--drain")
    cli("export", "-o", "all.csv")
    cli("record", "-o", "all.jsonl")
    assert [reported(cli), reported(cli, "all.csv"), reported(cli, "all.jsonl")] == [200, 200, 200]

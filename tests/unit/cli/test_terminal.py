from moodwire.cli.terminal import printable, table


def test_a_table_lines_up_where_characters_are_two_columns_wide():
    assert table([("配送", 1), ("late", 2), ("a", 3)], "<>", "").splitlines() == ["配送  1", "late  2", "a     3"]


def test_a_text_is_cut_to_columns():
    assert printable("配送がとても遅い", 7) == "配送が…"

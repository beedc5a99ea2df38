import pytest


@pytest.mark.parametrize(("second", "overlaps"), [(b"same", 0), (b"other", 1)])
def test_wheels_overlap_by_what_a_file_holds_and_not_by_where_it_lies(torchpin, project, index, second, overlaps):
    index.add("one", "1.0", files={"shared/core.so": b"same"})
    index.add("two", "1.0", files={"shared/before.py": "", "shared/core.so": second})
    project("one", "two", main_py="import shared.core\n")
    findings = torchpin("advise", "--format", "json").json["findings"]
    assert [finding["id"] for finding in findings].count("binary-overlap") == overlaps

import pytest

from ...kit import SetupError
from ..run import check_in


def test_a_check_comes_from_a_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_bytes(b"\xef\xbb\xbfdef check(task, answer):\r\n    return answer == 'Oslo'\r\n")

    assert check_in(file)("Name the port.", "Oslo") is True


@pytest.mark.parametrize("source", ["", "def check(answer): ...", "def (", "raise SystemExit"])
def test_a_file_without_a_usable_check_is_refused(source, tmp_path):
    (tmp_path / "mine.py").write_text(source)

    with pytest.raises(SetupError, match=r"mine\.py"):
        check_in(tmp_path / "mine.py")

import os

import pytest

from tracio.base.errors import OperatorError
from tracio.control.settings import Settings
from tracio.control.vault import Vault


def test_root_does_not_write_where_another_users_server_must_read(tmp_path, monkeypatch):
    settings = Settings(data_dir=str(tmp_path))
    Vault(settings).current()
    if os.geteuid() == 0:
        os.chown(tmp_path / "control", 65534, 65534)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(OperatorError, match="sudo -u"):
        Vault(settings)

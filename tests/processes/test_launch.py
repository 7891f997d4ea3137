import os
import socket

from tracio.control.settings import Settings
from tracio.processes.launch import Launch


def test_a_childs_copies_of_the_listening_socket_leave_it_unblocking_for_the_others():
    with socket.create_server(("127.0.0.1", 0)) as shared:
        shared.setblocking(False)
        with Launch(Settings(), -1, os.dup(shared.fileno())).listening_socket() as own, own.dup():
            assert not os.get_blocking(shared.fileno())

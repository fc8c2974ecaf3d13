"""The desk's Jupyter extension, its URLs, and a server that runs only the desk."""

import socket
from pathlib import Path

from jupyter_server.extension.application import ExtensionApp
from jupyter_server.serverapp import ServerApp
from traitlets import Unicode

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.pages.desk import answers, files, questions, students
from grader.pages.desk.page import NamePage, OpenCourse
from grader.pages.html import compile_templates


class DeskServer(ServerApp):
    """A server with no kernels or file browser, so that its token lets a TA mark and no more."""

    default_services = ("auth", "security")  # type: ignore[assignment]

    def running_server_info(self, kernel_count: bool = True) -> str:
        return f"The marking desk is at:\n{self.display_url}\nPress Ctrl-C to stop it."

    def init_logging(self) -> None:
        """Leave out Jupyter's own advice on stopping, which speaks of kernels."""
        super().init_logging()
        self.log.addFilter(lambda record: "shut down all kernels" not in record.getMessage())


class Desk(ExtensionApp):
    """The Jupyter Server extension that serves one course's desk under /desk."""

    name = "desk"
    extension_url = "/desk"
    load_other_extensions = False
    serverapp_class = DeskServer
    course = Unicode(".", help="The course folder.").tag(config=True)

    @classmethod
    def get_extension_package(cls) -> str:
        return __package__

    def initialize_handlers(self) -> None:
        opened = OpenCourse(Path(self.course).expanduser().resolve())
        opened.submit(lambda live: compile_templates())  # it also reads the class, ahead of the TAs
        pages = {
            "": questions.Overview,
            "/name": NamePage,
            "/question/([^/]+)": questions.QuestionPage,
            "/question/([^/]+)/next": answers.NextAnswer,
            "/question/([^/]+)/([0-9a-f]+)": answers.AnswerPage,
            "/release": answers.ReleaseClaim,
            "/similar": students.SimilarPage,
            "/(review|students)": students.ClassList,
            "/student/([^/]+)": students.StudentPage,
            "/student/([^/]+)/feedback": students.FeedbackPage,
            "/student/([^/]+)/conversation": students.ConversationPage,
            "/file/([0-9a-f]+)": files.FilePage,
            "/scan/([0-9a-f]+)/([0-9a-f]+)/([0-9]{1,4})": files.ScanPage,
        }
        self.handlers += [
            (f"/desk{path}", page, {"opened": opened}) for path, page in pages.items()
        ]


def serve(course: Course, ip: str, port: int | None, opens_browser: bool) -> None:
    """Run the desk on its own server until it is stopped."""
    try:
        socket.create_server(
            (ip, port or 0), family=socket.getaddrinfo(ip or None, 0)[0][0]
        ).close()
    except OSError as error:
        raise BadInput(f"cannot listen on {ip}, port {port or 'any'}: {error.strerror}") from None
    options = [f"--Desk.course={course.root}", f"--ServerApp.root_dir={course.root}"]
    options += [f"--ServerApp.ip={ip}", f"--ServerApp.open_browser={opens_browser}"]
    options += ["--ServerApp.allow_root=True", "--ServerApp.answer_yes=True"]
    options += ["--ContentsManager.files_handler_class=None"]
    if port:
        options += [f"--ServerApp.port={port}", "--ServerApp.port_retries=0"]
    Desk.launch_instance(options)

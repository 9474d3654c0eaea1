"""The libraries that the target's program would load, and why any of them would not."""

import posixpath
import re
from collections.abc import Iterator

from ..core.errors import NotApplicable, Unavailable
from ..core.facts.programs import LoadedFile, Program
from ..core.facts.software import LinkFault
from ..core.knowledge import table
from ..core.linking.search_path import DYNAMIC_LINKER
from ..core.target import Target
from .engine import Inquiry, probe
from .readers.process_image import ProcessImage
from .readers.windows import on_windows, read_program


@probe(Program)
@on_windows(read_program)
def program(inquiry: Inquiry) -> Program:
    if inquiry.target.program is None:
        raise NotApplicable("The target is no program.")
    image = inquiry.image
    main = image.linker.program
    if main is None:
        raise Unavailable(f"{inquiry.target.program} cannot be read.")
    if posixpath.basename(main.elf.interpreter or DYNAMIC_LINKER) != posixpath.basename(DYNAMIC_LINKER):
        raise Unavailable(f"Its libraries are found by {main.elf.interpreter}, whose rules are not glibc's.")
    files = dict.fromkeys(each for root in (main, *image.modules) for each in root.closure())
    return Program(
        main.path,
        tuple(LoadedFile(each.path, each.found_by) for each in files if each is not main),
        tuple(dict.fromkeys(program_faults(image, inquiry.target))),
    )


def program_faults(image: ProcessImage, target: Target) -> Iterator[LinkFault]:
    if target.subject.kind == "process" or image.linker.program is None:
        return  # It has started, so it was linked.
    yield from (
        each
        for each in image.linker.program.all_faults()
        if not (each.symbol or "").startswith(("Py", "_Py"))
    )
    for module in image.modules:
        for fault in module.faults():
            # Python packages open many of their libraries by hand, before the module that needs them.
            if not (target.sites and fault.missing) or re.match(
                table("oneapi.toml")["libraries"], fault.name
            ):
                yield fault

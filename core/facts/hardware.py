"""The machine below the GPU libraries."""

from msgspec import Struct

from . import Fact

INTEL = 0x8086


class System(Fact, frozen=True):
    key = "system"
    kernel: str | None
    distribution: str = ""
    distribution_ids: tuple[str, ...] = ()
    """Its own id, then those of the distributions that it is like."""
    kernel_arguments: tuple[str, ...] = ()
    """Only those that concern GPUs or PCI."""
    wsl: bool = False
    container: str | None = None


class Link(Struct, frozen=True):
    speed: str
    width: int
    max_speed: str | None = None
    max_width: int | None = None


class RenderNode(Struct, frozen=True):
    path: str
    present: bool
    accessible: bool | None = None
    group_id: int | None = None


class PciGpu(Struct, frozen=True):
    address: str
    vendor_id: int
    device_id: int
    name: str
    discrete: bool | None = None
    driver: str | None = None
    virtual_function: bool = False
    bar_bytes: int | None = None
    """The window through which the CPU sees video memory."""
    supported_bar_bytes: tuple[int, ...] = ()
    vram_bytes: int | None = None
    link: Link | None = None
    """The slot's link, not the one inside the card."""
    render_node: RenderNode | None = None


class Gpus(Fact, frozen=True):
    key = "gpus"
    cards: tuple[PciGpu, ...]

    @property
    def intel(self) -> list[PciGpu]:
        return [card for card in self.cards if card.vendor_id == INTEL]


class KernelLog(Fact, frozen=True):
    key = "kernel-log"
    lines: tuple[str, ...]
    """The last ones from the GPU drivers."""
    guc_versions: dict[str, str]
    """The loaded GuC firmware, by PCI address."""

"""A synthetic Accel-Sim trace of a tiled loop. Warps differ in their addresses, masks and branches."""

import random
from pathlib import Path

WARPS_PER_BLOCK = 8
PASSES = 40
MEAN_PASS_INSTRUCTIONS = 23
FULL = "ffffffff"


def warp_records(rng: random.Random, warp: int) -> list[str]:
    records = [f"0000 {FULL} 1 R1 MOV 0 0", f"0010 {FULL} 1 R0 S2R 0 0"]
    for tile in range(PASSES):
        streamed = 0x7F00_0000_0000 + (warp * PASSES + tile) * 128
        gathered = 0x7F10_0000_0000 + rng.randrange(1 << 16) * 32
        records += [
            f"0020 {FULL} 1 R2 IMAD.WIDE 2 R0 R1 0",
            f"0030 {FULL} 1 R4 LDG.E 1 R2 4 1 {streamed:#x} 4",
            f"0040 {FULL} 1 R5 LDG.E 1 R2 4 1 {gathered:#x} {rng.choice((0, 4, 8))}",
            f"0050 {FULL} 0 STS 2 R0 R4 4 1 {warp % WARPS_PER_BLOCK * 128:#x} 4",
            f"0060 {FULL} 0 BAR.SYNC 0 0",
            f"0070 {FULL} 1 R6 LDS 1 R0 4 1 0x0 {rng.choice((4, 8))}",
            *(f"{0x80 + 16 * n:04x} {FULL} 1 R{8 + n} FFMA 3 R5 R6 R{8 + n} 0" for n in range(10)),
            f"0120 {FULL} 0 ISETP.GE.AND 1 R8 0",
        ]
        lanes = rng.getrandbits(32) if rng.random() < 0.5 else 0
        records.append(f"0130 {lanes ^ 0xFFFFFFFF:08x} 0 BRA 0 0")
        if lanes:
            records += [
                f"{0x140 + 16 * n:04x} {lanes:08x} 1 R9 {name} 1 R9 0"
                for n, name in enumerate(("MUFU.RCP", "FMUL") * 2)
            ]
        records += [f"0180 {FULL} 1 R1 IADD3 1 R1 0", f"0190 {FULL} 0 ISETP.LT.AND 1 R1 0", f"01a0 {FULL} 0 BRA 0 0"]
    return [
        *records,
        f"01b0 {FULL} 0 STG.E 2 R2 R8 4 1 {0x7F20_0000_0000 + warp * 128:#x} 4",
        f"01c0 {FULL} 0 EXIT 0 0",
    ]


def write_trace(path: Path, instructions: int) -> Path:
    rng, blocks = random.Random(0), max(1, instructions // (WARPS_PER_BLOCK * PASSES * MEAN_PASS_INSTRUCTIONS))
    with path.open("w") as file:
        file.write(
            f"-kernel name = synthetic\n-kernel id = 1\n-grid dim = ({blocks},1,1)\n"
            f"-block dim = ({32 * WARPS_PER_BLOCK},1,1)\n-shmem = 1024\n-nregs = 32\n-binary version = 70\n"
            "-cuda stream id = 0\n-shmem base_addr = 0x00007f3000000000\n-local mem base_addr = 0x00007f4000000000\n"
            "-nvbit version = 1.5.5\n-accelsim tracer version = 3\n\n#traces format = synthetic\n\n"
        )
        for block in range(blocks):
            file.write(f"#BEGIN_TB\n\nthread block = {block},0,0\n")
            for warp in range(WARPS_PER_BLOCK):
                records = warp_records(rng, block * WARPS_PER_BLOCK + warp)
                file.write(f"\nwarp = {warp}\ninsts = {len(records)}\n" + " \n".join(records) + " \n")
            file.write("\n#END_TB\n\n")
    return path

"""Tests of the installed wheel. `cargo xtask package --test` runs them in a folder that holds the examples."""

import array
import json
import pickle
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import stagelink

NAMES = ["terrain.vert.spv", "terrain.frag.spv"]
TERRAIN = [Path(name).read_bytes() for name in NAMES]
WGSL = """override gain: f32 = 1;
struct V { @builtin(position) p: vec4f, @location(0) a: f32, @location(1) b: f32 }
@vertex fn vs(@location(0) p: vec4f, @location(1) q: vec2f) -> V { return V(p, q.x, q.y); }
@fragment fn both(v: V) -> @location(0) vec4f { return vec4f(sin(v.a), sin(v.b) * gain, 0, 1); }
@fragment fn none() -> @location(0) vec4f { return vec4f(1); }
"""
BOTH = [stagelink.Module(WGSL, ["@vert", "both"])]


def command(*arguments: str) -> str:
    return subprocess.check_output([Path(sys.executable).with_name("stagelink"), *arguments], text=True)


class Link(unittest.TestCase):
    def test_gives_the_bytes_and_the_report_of_the_command(self) -> None:
        printed = json.loads(command("link", *NAMES, "--strip", "--json", "-o", "python"))["pipelines"][0]
        linked = stagelink.link(TERRAIN, strip=True)
        self.assertEqual(linked.modules, [Path("python", name).read_bytes() for name in NAMES])
        self.assertEqual(linked.report["after"], printed["after"])
        self.assertLess(linked.report["after"]["slots"], linked.report["before"]["slots"])

    def test_gives_the_wgsl_of_the_command(self) -> None:
        command("link", *NAMES, "--target=webgpu", "-o", "python-wgsl")
        expected = [Path("python-wgsl", f"{name}.wgsl").read_text() for name in NAMES]
        self.assertEqual(stagelink.link(TERRAIN, target="webgpu").modules, expected)

    def test_takes_any_buffer(self) -> None:
        buffers = (bytearray(TERRAIN[0]), memoryview(array.array("I", TERRAIN[1])))
        self.assertEqual(stagelink.link(buffers).modules, stagelink.link(TERRAIN).modules)

    def test_chooses_entry_points_and_defines_overrides(self) -> None:
        self.assertEqual(
            stagelink.link(BOTH, target="webgpu").report["after"], {"slots": 1, "components": 2, "bytes": 8}
        )
        self.assertEqual(stagelink.link([stagelink.Module(WGSL, ["vs", "none"])]).report["after"]["slots"], 0)
        self.assertIn("0.25", str(stagelink.link(BOTH, target="webgpu", define={"gain": 0.25}).modules[0]))

    def test_fixes_a_uniform_of_several_numbers(self) -> None:
        code = WGSL.replace("override gain: f32 = 1;", "@group(0) @binding(0) var<uniform> gain: vec2f;")
        shader = [stagelink.Module(code.replace("* gain", "* gain.y"), ["vs", "both"])]
        linked = stagelink.link(shader, target="webgpu", uniform={"0:0:0": [3, 0.125]})
        self.assertIn("0.125", str(linked.modules[0]))

    def test_raises_an_exception_of_each_kind(self) -> None:
        with self.assertRaisesRegex(stagelink.InvalidError, "^module 1:3:") as caught:
            stagelink.link([TERRAIN[0], WGSL.replace("q.x", "r.x")])
        copy = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((copy.input, copy.position), (1, (3, 80)))
        self.assertRaisesRegex(stagelink.InvalidError, "as a string", stagelink.link, [WGSL.encode()])
        self.assertRaises(stagelink.InvalidError, stagelink.link, [TERRAIN[0][:400]])
        self.assertRaises(stagelink.MismatchError, stagelink.link, [])
        self.assertRaises(stagelink.MismatchError, stagelink.link, [WGSL])
        self.assertRaises(stagelink.TooManySlotsError, stagelink.link, BOTH, max_slots=0)
        self.assertRaisesRegex(stagelink.OptionsError, "stirp", stagelink.link, TERRAIN, stirp=True)
        self.assertRaisesRegex(stagelink.OptionsError, "gian", stagelink.link, BOTH, define={"gian": 1})
        self.assertRaises(TypeError, stagelink.link, WGSL)
        self.assertRaises(TypeError, stagelink.link, [7])

    def test_lets_other_threads_run(self) -> None:
        # Under so long an interval, this thread gets its turn only if the other gives it up.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(100)
        done: list[stagelink.Linked] = []
        thread = threading.Thread(target=lambda: done.extend(stagelink.link(TERRAIN) for _ in range(20)))
        thread.start()
        done_meanwhile = len(done)
        thread.join()
        self.assertLess(done_meanwhile, len(done))


class Verify(unittest.TestCase):
    def test_finds_linked_modules_the_same(self) -> None:
        self.assertTrue(stagelink.verify(TERRAIN, stagelink.link(TERRAIN).modules, device="none"))
        for modules in (TERRAIN, BOTH):
            linked = stagelink.link(modules, target="webgpu").modules
            self.assertTrue(stagelink.verify(modules, linked, target="webgpu", device="none"))

    def test_finds_a_difference(self) -> None:
        found = stagelink.verify(BOTH, [WGSL.replace("sin(v.a)", "cos(v.a)")], target="webgpu", device="none")
        self.assertEqual((found.verdict, bool(found)), ("different", False))

    def test_raises_for_bad_input(self) -> None:
        self.assertRaises(stagelink.MismatchError, stagelink.verify, TERRAIN, [])
        self.assertRaises(stagelink.Error, stagelink.verify, TERRAIN, [b"a", b"b"], device="none")
        self.assertRaisesRegex(stagelink.OptionsError, "stirp", stagelink.verify, TERRAIN, TERRAIN, stirp=True)


class Command(unittest.TestCase):
    def test_has_the_version_of_the_package(self) -> None:
        self.assertEqual(command("--version").split(), ["stagelink", stagelink.__version__])

    def test_finds_the_vulkan_layer(self) -> None:
        self.assertIn("stagelink", command("run", "--", "sh", "-c", "echo $VK_INSTANCE_LAYERS").lower())


if __name__ == "__main__":
    unittest.main()

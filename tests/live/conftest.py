import pytest

from tests.support.claude_rig import ClaudeRig
from tests.support.codex_rig import CodexRig
from tests.support.copilot_rig import CopilotRig
from tests.support.gemini_rig import GeminiRig
from tests.support.opencode_rig import OpenCodeRig


@pytest.fixture
def claude(sandbox):
    rig = ClaudeRig(sandbox)
    yield rig
    rig.close()


@pytest.fixture
def codex(sandbox):
    rig = CodexRig(sandbox)
    yield rig
    rig.close()


@pytest.fixture
def gemini(sandbox):
    rig = GeminiRig(sandbox)
    yield rig
    rig.close()


@pytest.fixture
def opencode(sandbox):
    rig = OpenCodeRig(sandbox)
    yield rig
    rig.close()


@pytest.fixture
def copilot(sandbox):
    rig = CopilotRig(sandbox)
    yield rig
    rig.close()

"""The patches of a change, on which a page shows its proof."""

from wfm import languages
from wfm.git import diff
from wfm.proof.change import ChangeSet
from wfm.proof.report import Proof
from wfm.redaction.redact import Redactor

_MAX_FILE_BYTES = _MAX_CHARACTERS = 2**21


def masked_patches(change: ChangeSet, proof: Proof, redact: Redactor) -> dict[str, str]:
    """By path. Settings are left out, as they may be secret. A patch that is too large is empty."""
    # Only a run of the tests shows that a file which looks like a setting is code.
    not_code = set(proof.not_code) if proof.green else change.not_code
    patches, room = {}, _MAX_CHARACTERS
    for file in change.files:
        if file.path in not_code:
            continue
        old, new = (version and (version.data or b"") for version in file)
        is_small = room > 0 and max(len(old or b""), len(new or b"")) <= _MAX_FILE_BYTES
        text = diff.patch(file.path, old, new).decode(errors="replace") if is_small else ""
        room -= len(text)
        patches[file.path] = redact.mask_patch(text, is_code=languages.is_code(file.path))
    return patches

"""Imported first by the process from which job slots and reading processes are forked, and by no other."""

import gc
import signal

# A signal to the whole group must leave it running: only it can tell the parent that a child has ended.
# Its children inherit the mask, so a slot that is stopped before it has a handler finds the signal waiting.
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
# It only imports, and collections would add a tenth to that. Each child turns them on again.
gc.disable()

"""Turns tokens into text with the tokenizer in a model: python decode.py MODEL.ptl < TOKENS"""

import sys
import zipfile

from tokenizers import Tokenizer

with zipfile.ZipFile(sys.argv[1]) as model:
    tokenizer = Tokenizer.from_buffer(model.read("model/extra/tokenizer.json"))
print(tokenizer.decode([int(each) for each in sys.stdin.read().split()]).strip())

# SPDX-License-Identifier: MIT
# The PyTorch package, for the tests and benchmarks. Users run pip, whose build asks for "library".

TORCH_SITE := $(B)/python/site

.PHONY: library wheel
library: $(LIBRARY) $(filter %-ucx.so,$(PLUGIN_FILES))

wheel: $(TORCH_SITE)/.installed ## the PyTorch package, into build/python (TORCH_PYTHON)

$(TORCH_SITE)/.installed: $(wildcard python/src/* python/shmemdev/*.py) python/build_backend.py \
		pyproject.toml setup.py $(LIBRARY) $(PLUGIN_FILES)
	$(call say,WHEEL,$(B)/python)
	$(Q)rm -rf $(TORCH_SITE) $(B)/python/*.whl
	$(Q)python=$$(python/pytorch.sh) && export PYTHONDONTWRITEBYTECODE=1 MAKEFLAGS= B='$(B)' && \
		WERROR='$(WERROR)' "$$python" -m pip wheel -q --no-deps -w $(B)/python . && \
		"$$python" -m pip install -q --no-deps --root-user-action ignore --target $(TORCH_SITE) \
			$(B)/python/*.whl
	$(Q)touch $@

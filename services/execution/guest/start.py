"""The first process of a template. The executor speaks to it on descriptor 3."""

from toolyard_guest.template import serve

serve(control_fd=3)

. "$hooks/places.sh"
rm -f "${_sites[@]/%//pullwright.pth}"

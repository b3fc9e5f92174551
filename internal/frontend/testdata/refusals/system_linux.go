package refusals

const pageSize = 4096

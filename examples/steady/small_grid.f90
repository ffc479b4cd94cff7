! Two loops do the same work. One is spread over the lanes of one gang only, which --fix mends.
program small_grid
    implicit none
    integer, parameter :: n = 2**22
    real, allocatable :: a(:), b(:)
    character(len=8) :: option
    integer :: i, pass

    call get_command_argument(1, option)
    allocate(a(n), b(n))
    a = 1

    !$acc data copy(a) create(b)
    do pass = 1, 10
        !$acc parallel loop gang vector
        do i = 1, n
            b(i) = a(i) + 1
        end do

        if (option == '--fix') then
            !$acc parallel loop gang vector
            do i = 1, n
                a(i) = b(i) + 1
            end do
        else
            !$acc parallel loop vector
            do i = 1, n
                a(i) = b(i) + 1
            end do
        end if
    end do
    !$acc end data

    print '(a, i0, a)', 'result: ', count(nint(a) /= 21), ' wrong'
end program small_grid
